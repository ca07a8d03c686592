// The scalars of each dtype, and how far their values reach.
#pragma once

#include <limits>

#include "datatype/dtypes.hpp"

namespace stridepack::detail {

constexpr Dtype part_of(Dtype dtype) {
  if (facts(dtype).kind != NumberKind::complex) return dtype;
  const int part_bits = facts(dtype).scalar_bits();
  return part_bits == 16 ? Dtype::float16 : part_bits == 32 ? Dtype::float32 : Dtype::float64;
}

/// For a real dtype. A float's is the least magnitude that rounds past its largest value, and an
/// integer's is a bound on its magnitudes.
constexpr double range_end(Dtype dtype) {
  // clang-format off
  switch (dtype) {
    case Dtype::float4_e2m1fn: return 7;
    case Dtype::float6_e2m3fn: return 7.75;
    case Dtype::float6_e3m2fn: return 30;
    case Dtype::float8_e4m3fnuz: return 248;
    case Dtype::float8_e4m3fn: return 464 + 0x1p-44;  // The tie rounds down.
    case Dtype::float8_e5m2:
    case Dtype::float8_e5m2fnuz: return 61440;
    case Dtype::float8_e8m0fnu: return 0x1.8p127;
    case Dtype::float16: return 65520;
    case Dtype::bfloat16: return 0x1.ffp127;
    case Dtype::tfloat32: return 0x1.ffep127;
    case Dtype::float32: return 0x1.ffffffp127;
    case Dtype::float64: return std::numeric_limits<double>::infinity();
    default: break;
  }
  // clang-format on
  const DtypeFacts& integer = facts(dtype);
  const auto half = static_cast<double>(std::uint64_t{1} << (integer.bits - 1));
  return integer.kind == NumberKind::unsigned_integer ? 2 * half : half;
}

constexpr bool has_infinity(Dtype real) {
  return facts(real).kind == NumberKind::real &&
         (facts(real).bits > 8 || real == Dtype::float8_e5m2);
}

constexpr bool has_nan(Dtype real) {
  return facts(real).kind == NumberKind::real && facts(real).bits >= 8;
}

/// Whether `to` is a float type, and `from` has values beyond its range. Both are real.
constexpr bool may_overflow(Dtype from, Dtype to) {
  if (facts(to).kind != NumberKind::real) return false;
  if (to == Dtype::float8_e8m0fnu) return from != to;  // It lacks zero.
  return range_end(from == Dtype::tfloat32 ? Dtype::float32 : from) > range_end(to) ||
         (has_infinity(from) && !has_infinity(to));
}

}  // namespace stridepack::detail
