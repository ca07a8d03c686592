// Casts between adjacent real numbers. The narrow dtypes have up to 16 bits, or are tfloat32. The
// wide ones are float32, float64, and the integers of 32 and 64 bits.
#pragma once

#include <cstddef>
#include <cstdint>

#include "stridepack/dtype.hpp"

namespace stridepack::detail {

/// A block fills the widest vector on both sides.
constexpr std::int64_t cast_block_elements(std::int64_t to_bytes, std::int64_t from_bytes) {
  return to_bytes == 1 || from_bytes == 1 ? 64 : 32;
}

/// Casts at least `cast_block_elements` between sides that do not overlap, and returns whether all
/// fitted. The floating-point environment must be the default one.
using CastKernel = bool (*)(std::byte* to, const std::byte* from, std::int64_t count);

/// Serves float32 to and from itself and each narrow dtype, and bfloat16 to and from the 8-bit
/// floats. Null for other pairs.
CastKernel narrow_cast(Dtype from, Dtype to, Overflow overflow);

/// Serves two wide dtypes that differ. On the better instruction sets, it also serves bool and the
/// integers of whole bytes, to and from each other and float64. Null for other pairs.
CastKernel plain_cast(Dtype from, Dtype to);

/// From a wide dtype other than float32, to a float32 that stands in for it: the cast of that to a
/// narrow dtype gives what one cast of the original would.
CastKernel stand_in_cast(Dtype from, bool for_float);

/// Gives each real part of 2, 4 or 8 bytes an imaginary part of zero.
CastKernel complex_cast(std::int64_t part_bytes);

}  // namespace stridepack::detail
