// An MPI library copies a part into each block that uses it, which can take exponential memory.
#pragma once

#include "stridepack/datatype.hpp"

namespace stridepack::detail {

/// Throws `limit` if the copies would far outnumber the blocks that `type` lists.
void require_affordable_expansion(const Datatype& type);

}  // namespace stridepack::detail
