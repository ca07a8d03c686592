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

// The MPI library asks these too.
namespace detail {

/// Throws `overlap` or `limit` as an unpack of the items would, but binds no kernels.
STRIDEPACK_API void require_disjoint(const Datatype& type, std::int64_t count);

/// False only if the two layouts have no byte in common, and exact within the limits on overlap.
/// The destination's type remembers its last few answers, so a repeated call allocates nothing.
STRIDEPACK_API bool may_share(const Datatype& from_type, std::int64_t from_count,
                              const ConstMemory& from, const Datatype& to_type,
                              std::int64_t to_count, const ConstMemory& to);

}  // namespace detail

}  // namespace stridepack
