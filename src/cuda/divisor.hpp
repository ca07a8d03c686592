// Division by a number that is known before the launch.
#pragma once

#include <bit>
#include <limits>
#include <type_traits>

#include "cuda/portable.hpp"

namespace stridepack::detail::gpu {

/// It multiplies instead, and is exact for numbers whose highest bit is clear.
template <class Index>
class Divisor {
 public:
  static constexpr int bits = std::numeric_limits<Index>::digits;
  static constexpr uint64_t limit = uint64_t{1} << (bits - 1);

  Divisor() = default;
  /// For 0, and from `limit` up, every quotient is 0.
  explicit Divisor(uint64_t divisor) {
    if (divisor == 0 || divisor >= limit) return;
    shift_ = static_cast<uint32_t>(std::bit_width(divisor - 1));
    multiplier_ = static_cast<Index>(((Product{limit} << shift_) + (divisor - 1)) / divisor);
  }

  STRIDEPACK_PORTABLE Index quotient(Index number) const {
    return static_cast<Index>(Product{static_cast<Index>(2 * number)} * multiplier_ >> bits) >>
           shift_;
  }

 private:
  using Product = std::conditional_t<bits == 32, uint64_t, __uint128_t>;

  Index multiplier_ = 0;
  uint32_t shift_ = 0;
};

}  // namespace stridepack::detail::gpu
