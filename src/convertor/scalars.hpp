// The C++ type of each predefined type, for the stages that look at values.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "stridepack/datatype.hpp"
#include "stridepack/native.hpp"

namespace stridepack::detail {

#ifdef __SIZEOF_FLOAT128__
using Float128 = __float128;
#else
using Float128 = long double;
static_assert(std::numeric_limits<long double>::digits == 113);
#endif

/// The bytes of a `long double` that hold its value. The x87 format leaves the rest as padding.
inline constexpr std::size_t long_double_value_bytes =
    std::numeric_limits<long double>::digits == 64 ? 10 : sizeof(long double);

/// A 16-bit IEEE-style float. It computes as `float`, which has over twice the digits, so rounding
/// a sum or a product twice gives the same as rounding it once.
template <int fraction_bits>
class Half {
 public:
  Half() = default;

  /// Rounds to nearest, ties to even.
  explicit Half(float value) {
    const float size = std::abs(value);
    const auto bits = std::bit_cast<std::uint32_t>(size);
    std::uint32_t rounded = 0;
    if (std::isnan(value)) {
      rounded = infinity | 1U << (fraction_bits - 1);
    } else if (bits < (rebias + (1U << 23))) {
      rounded = static_cast<std::uint32_t>(std::lrint(std::ldexp(size, bias - 1 + fraction_bits)));
    } else {
      const std::uint32_t tie = (1U << (dropped - 1)) - 1 + (bits >> dropped & 1);
      rounded = std::min((bits - rebias + tie) >> dropped, infinity);
    }
    bits_ = static_cast<std::uint16_t>(rounded | (std::signbit(value) ? 0x8000 : 0));
  }

  explicit operator float() const {
    const std::uint32_t bits = bits_ & 0x7fffU;
    float size = 0;
    if (bits < 1U << fraction_bits) {
      size = std::ldexp(static_cast<float>(bits), 1 - bias - fraction_bits);
    } else {
      size = std::bit_cast<float>(bits >= infinity ? bits << dropped | 0x7f800000
                                                   : (bits << dropped) + rebias);
    }
    return bits_ == bits ? size : -size;
  }

 private:
  static constexpr int dropped = 23 - fraction_bits;
  static constexpr int bias = (1 << (14 - fraction_bits)) - 1;
  static constexpr std::uint32_t rebias = (127 - bias) << 23;
  static constexpr std::uint32_t infinity = 0x7fffU >> fraction_bits << fraction_bits;

  std::uint16_t bits_;
};

template <class Part>
struct Complex {
  Part real;
  Part imaginary;
};

/// Unlike `bool`, it may hold any byte.
enum class Logical : std::uint8_t {};

/// Returns `visit.template operator()<T>()` for the type that holds a `basic`. `byte` gives
/// `std::byte`, and the two character types give `char` and `wchar_t`.
template <class Visit>
auto with_scalar(Basic basic, const Visit& visit) {
  // clang-format off
  switch (basic) {
    case Basic::int8: return visit.template operator()<std::int8_t>();
    case Basic::int16: return visit.template operator()<std::int16_t>();
    case Basic::int32: return visit.template operator()<std::int32_t>();
    case Basic::int64: return visit.template operator()<std::int64_t>();
    case Basic::int128: return visit.template operator()<Int128>();
    case Basic::uint8: return visit.template operator()<std::uint8_t>();
    case Basic::uint16: return visit.template operator()<std::uint16_t>();
    case Basic::uint32: return visit.template operator()<std::uint32_t>();
    case Basic::uint64: return visit.template operator()<std::uint64_t>();
    case Basic::uint128: return visit.template operator()<Uint128>();
    case Basic::float16: return visit.template operator()<Half<10>>();
    case Basic::bfloat16: return visit.template operator()<Half<7>>();
    case Basic::float32: return visit.template operator()<float>();
    case Basic::float64: return visit.template operator()<double>();
    case Basic::float128: return visit.template operator()<Float128>();
    case Basic::long_double: return visit.template operator()<long double>();
    case Basic::complex32: return visit.template operator()<Complex<Half<10>>>();
    case Basic::complex64: return visit.template operator()<Complex<float>>();
    case Basic::complex128: return visit.template operator()<Complex<double>>();
    case Basic::long_double_complex: return visit.template operator()<Complex<long double>>();
    case Basic::bool_: return visit.template operator()<Logical>();
    case Basic::char_: return visit.template operator()<char>();
    case Basic::wchar: return visit.template operator()<wchar_t>();
    case Basic::long_: return visit.template operator()<long>();
    case Basic::unsigned_long: return visit.template operator()<unsigned long>();
    case Basic::byte: break;
  }
  // clang-format on
  return visit.template operator()<std::byte>();
}

}  // namespace stridepack::detail
