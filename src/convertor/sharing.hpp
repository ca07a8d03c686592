// Whether a move would write what it has yet to read. The MPI library asks too.
#pragma once

#include <cstdint>

#include "stridepack/api.h"
#include "stridepack/datatype.hpp"
#include "stridepack/memory.hpp"

namespace stridepack::detail {

/// Throws `overlap` or `limit` as an unpack of the items would, but binds no kernels.
STRIDEPACK_API void require_disjoint(const Datatype& type, std::int64_t count);

/// False only if the two layouts have no byte in common, and exact within the limits on overlap.
/// The destination's type remembers its last few answers, so a repeated call allocates nothing.
STRIDEPACK_API bool may_share(const Datatype& from_type, std::int64_t from_count,
                              const ConstMemory& from, const Datatype& to_type,
                              std::int64_t to_count, const ConstMemory& to);

}  // namespace stridepack::detail
