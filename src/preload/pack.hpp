// `MPI_Pack` and `MPI_Unpack`, which are served from above: that saves a small call most of its
// time, and needs none of the host's internals.
#pragma once

namespace stridepack::mpi::preload {

/// Call once the host is initialized.
void hook_pack_calls();

}  // namespace stridepack::mpi::preload
