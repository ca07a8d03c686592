// The rules that turn native elements into encoded ones, and back.
#pragma once

#include <cstddef>
#include <optional>

#include "kernels/direction.hpp"
#include "stridepack/options.hpp"
#include "transform/elementwise.hpp"

namespace stridepack::detail {

/// The stage that encodes when packing, and decodes when unpacking.
class Encoder {
 public:
  /// The type has data, and must outlive the stage. `encoding` is not `native`. Throws
  /// `invalid_argument` if the type holds an element that the encoding lacks.
  Encoder(Direction direction, const Datatype& type, Encoding encoding);

  /// Converts the elements from `begin` to before `end`, which start at `to` and `from`. Throws
  /// `value`.
  void operator()(std::byte* to, const std::byte* from, const StreamOffset& begin,
                  const StreamOffset& end) const;

 private:
  Direction direction_;
  std::optional<Basic> only_basic_;
  const TypedPlan* plan_;
  Rules rules_;
};

/// False only where the rule for `basic` is sure to take every value.
bool external32_may_refuse(Direction direction, Basic basic);

}  // namespace stridepack::detail
