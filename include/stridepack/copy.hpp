// Copying from one layout straight into another.
#pragma once

#include <cstdint>

#include "stridepack/api.h"
#include "stridepack/datatype.hpp"
#include "stridepack/memory.hpp"

namespace stridepack {

/// Gives the result of packing the source and unpacking into the destination, and returns the
/// bytes copied. It goes through a small buffer, unless the two sides interleave so that no
/// order of pieces is safe. Throws `mismatch` unless both sides have the same signature,
/// and whatever `pack` and `unpack` throw, with nothing written.
STRIDEPACK_API std::int64_t copy(const Datatype& from_type, std::int64_t from_count,
                                 const ConstMemory& from, const Datatype& to_type,
                                 std::int64_t to_count, const Memory& to);

inline std::int64_t copy(const Datatype& from_type, const ConstMemory& from,
                         const Datatype& to_type, const Memory& to) {
  return copy(from_type, 1, from, to_type, 1, to);
}

}  // namespace stridepack
