// Types that a host moves otherwise than their typemap says, although it reports the right size
// and true bounds. docs/mpi-differences.md has an example of each.
#pragma once

#include "mpi/host.hpp"
#include "stridepack/datatype.hpp"

namespace stridepack::mpi {

/// Throws `mpi` if the host may misplace the blocks of the outermost constructor, or whole items.
/// `type` has the standard's bounds, and its parts have the host's.
void refuse_misplaced_blocks(const Datatype& type, const HostBounds& host);

}  // namespace stridepack::mpi
