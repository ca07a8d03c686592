// The C++ type of each predefined type, for the stages that look at values.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "kernels/cast/float_cast.hpp"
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
template <Dtype dtype>
class Half {
 public:
  Half() = default;

  explicit Half(float value)
      : bits_(static_cast<std::uint16_t>(narrow(std::bit_cast<std::uint32_t>(value)))) {}

  explicit operator float() const { return std::bit_cast<float>(widen(std::uint32_t{bits_})); }

 private:
  static constexpr FloatCast narrow = *float_cast(Dtype::float32, dtype);
  static constexpr FloatCast widen = *float_cast(dtype, Dtype::float32);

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
    case Basic::float16: return visit.template operator()<Half<Dtype::float16>>();
    case Basic::bfloat16: return visit.template operator()<Half<Dtype::bfloat16>>();
    case Basic::float32: return visit.template operator()<float>();
    case Basic::float64: return visit.template operator()<double>();
    case Basic::float128: return visit.template operator()<Float128>();
    case Basic::long_double: return visit.template operator()<long double>();
    case Basic::complex32: return visit.template operator()<Complex<Half<Dtype::float16>>>();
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
