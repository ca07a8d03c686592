// Casts of one float, for the host and for a GPU. They give the bits of the vector kernels, and use
// only integers, so that no rounding mode, processor or compiler flag can change one.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>

#include "stridepack/dtype.hpp"

// Other `constexpr` functions need no mark, but one that calls an intrinsic of the device does.
#ifdef __CUDACC__
#define STRIDEPACK_HOST_AND_DEVICE __host__ __device__
#else
#define STRIDEPACK_HOST_AND_DEVICE
#endif

namespace stridepack::detail {

/// `bits` is not zero.
template <class Bits>
STRIDEPACK_HOST_AND_DEVICE constexpr int highest_bit(Bits bits) {
#ifdef __CUDA_ARCH__
  return sizeof(Bits) == 8 ? 63 - __clzll(bits) : 31 - __clz(bits);
#else
  return static_cast<int>(std::bit_width(bits)) - 1;
#endif
}

/// A code is a sign, an exponent and a fraction. Its magnitude is the code without the sign.
struct FloatFormat {
  std::uint32_t bytes = 0;
  int spare_bits = 0;  ///< Zeros below the code.
  int sign_bit = 0;
  int fraction_bits = 0;
  int bias = 0;
  /// The next magnitude is the infinity, or else the only NaN.
  std::uint64_t largest = 0;
  bool has_infinity = true;
};

struct FloatCast {
  FloatFormat from;
  FloatFormat to;
  std::uint64_t beyond_range = 0;  ///< The magnitude for infinities, and what rounds to them.
  std::uint64_t nan = 0;           ///< Set in every NaN, beside the top of its payload.

  /// Rounds to the nearest, and ties to even. `Bits` holds either format.
  template <class Bits>
  constexpr Bits operator()(Bits code) const {
    const Bits sign = code >> from.sign_bit;
    const Bits magnitude = code ^ (sign << from.sign_bit);
    const Bits result = magnitude > static_cast<Bits>(from.largest) ? special(magnitude)
                        : magnitude == 0                            ? 0
                                                                    : number(magnitude);
    return (sign << to.sign_bit | result) << to.spare_bits;
  }

 private:
  template <class Bits>
  constexpr Bits special(Bits magnitude) const {
    constexpr int bits = 8 * sizeof(Bits);
    const Bits payload = magnitude << (bits - from.fraction_bits);
    if (payload == 0) return static_cast<Bits>(beyond_range);
    return static_cast<Bits>(nan) | payload >> (bits - to.fraction_bits);
  }

  template <class Bits>
  constexpr Bits number(Bits magnitude) const {
    constexpr int top = 8 * sizeof(Bits) - 2;  // Where the leading one goes, with room to round.
    const auto field = static_cast<int>(magnitude >> from.fraction_bits);
    const int binade = field == 0 ? 0 : field - 1;
    Bits digits = magnitude - (static_cast<Bits>(binade) << from.fraction_bits);
    const int leading = field == 0 ? highest_bit(digits) : from.fraction_bits;
    digits <<= top - leading;
    const int new_binade = binade + leading - from.fraction_bits + to.bias - from.bias;
    const int dropped = top - to.fraction_bits - (new_binade < 0 ? new_binade : 0);
    if (dropped > top + 1) return 0;
    digits += (Bits{1} << (dropped - 1)) - 1 + (digits >> dropped & 1);
    const Bits result = (static_cast<Bits>(new_binade < 0 ? 0 : new_binade) << to.fraction_bits) +
                        (digits >> dropped);
    return result > static_cast<Bits>(to.largest) ? static_cast<Bits>(beyond_range) : result;
  }
};

constexpr FloatFormat ieee_format(std::uint32_t bytes, int exponent_bits, int fraction_bits) {
  const int sign_bit = exponent_bits + fraction_bits;
  return {.bytes = bytes,
          .spare_bits = static_cast<int>(8 * bytes) - 1 - sign_bit,
          .sign_bit = sign_bit,
          .fraction_bits = fraction_bits,
          .bias = (1 << (exponent_bits - 1)) - 1,
          .largest = (((std::uint64_t{1} << exponent_bits) - 1) << fraction_bits) - 1};
}

constexpr std::optional<FloatFormat> float_format(Dtype dtype) {
  switch (dtype) {
    case Dtype::float8_e4m3fn: {
      FloatFormat format = ieee_format(1, 4, 3);
      format.largest = 0x7e;
      format.has_infinity = false;
      return format;
    }
    case Dtype::float8_e5m2:
      return ieee_format(1, 5, 2);
    case Dtype::float16:
      return ieee_format(2, 5, 10);
    case Dtype::bfloat16:
      return ieee_format(2, 8, 7);
    case Dtype::tfloat32:
      return ieee_format(4, 8, 10);
    case Dtype::float32:
      return ieee_format(4, 8, 23);
    case Dtype::float64:
      return ieee_format(8, 11, 52);
    default:
      return {};
  }
}

/// Empty unless both have a `float_format`.
constexpr std::optional<FloatCast> float_cast(Dtype from, Dtype to,
                                              Overflow overflow = Overflow::saturate) {
  if (from == Dtype::tfloat32) from = Dtype::float32;
  const std::optional<FloatFormat> read = float_format(from);
  const std::optional<FloatFormat> written = float_format(to);
  if (!read || !written) return {};
  const std::uint64_t special = written->largest + 1;
  const bool saturates = !written->has_infinity && overflow == Overflow::saturate;
  // A cast that only appends zeros leaves a signalling NaN as it is.
  const bool appends = to == Dtype::float32 && read->bias == written->bias;
  const std::uint64_t quiet = appends ? 0 : std::uint64_t{1} << (written->fraction_bits - 1);
  return FloatCast{*read, *written, saturates ? written->largest : special, special | quiet};
}

}  // namespace stridepack::detail
