// The stage that casts the elements of a stream, and puts them in the stream's byte order.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/direction.hpp"
#include "stridepack/options.hpp"
#include "transform/format_cast.hpp"
#include "transform/typed_plan.hpp"

namespace stridepack::detail {

/// The size of an element in the stream. Throws `invalid_argument` unless that is whole bytes.
std::int64_t stream_element_bytes(const Cast& cast);

class StreamCast {
 public:
  /// The type has data, and the options a cast. Throws `invalid_argument` if they don't suit.
  StreamCast(Direction direction, const Datatype& type, const Options& options);

  /// The length of each element. Its `external_bytes` are those in the stream.
  [[nodiscard]] const StreamOffset& element() const { return element_; }
  [[nodiscard]] bool may_refuse() const;

  /// Casts the elements from `begin` to before `end`, which start at `to` and `from`. Throws
  /// `value`.
  void operator()(std::byte* to, const std::byte* from, const StreamOffset& begin,
                  const StreamOffset& end) const;

 private:
  Overflow overflow_;
  FormatCast cast_;
  StreamOffset element_;
};

}  // namespace stridepack::detail
