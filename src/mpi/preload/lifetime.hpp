// When the preload library is at work.
#pragma once

#include <atomic>

namespace stridepack::mpi::preload {

/// True from the end of `MPI_Init` to the start of `MPI_Finalize`.
inline constinit std::atomic<bool> active = false;

}  // namespace stridepack::mpi::preload
