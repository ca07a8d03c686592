// The stage that casts the elements of a stream, and puts them in the stream's byte order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "kernels/cast/swap.hpp"
#include "kernels/direction.hpp"
#include "stridepack/options.hpp"
#include "transform/caster.hpp"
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
  [[nodiscard]] bool may_refuse() const {
    return caster_ && cast_may_refuse(from_, to_, overflow_);
  }

  /// Casts the elements from `begin` to before `end`, which start at `to` and `from`. Throws
  /// `value`.
  void operator()(std::byte* to, const std::byte* from, const StreamOffset& begin,
                  const StreamOffset& end) const;

 private:
  /// Both sides are in this machine's byte order. `first` is the index in the whole stream.
  void cast(std::byte* to, const std::byte* from, std::int64_t first, std::int64_t count) const;

  Direction direction_;
  Overflow overflow_;
  Dtype from_;
  Dtype to_;
  StreamOffset element_;
  std::optional<Caster> caster_;  ///< Empty if the elements are copied as they are.
  SwapBytes swap_ = nullptr;
};

}  // namespace stridepack::detail
