// Reading a type from Open MPI's own descriptors. Unlike its envelope, they exist for the types
// that collectives build for themselves, and say what the host really moves.
#pragma once

#include <mpi.h>

#include "preload/open_mpi/internals.hpp"

namespace stridepack::mpi::preload {

inline const opal::Type& internals_of(MPI_Datatype handle) {
  return *reinterpret_cast<const opal::Type*>(handle);
}

inline MPI_Datatype handle_of(const opal::Type* type) {
  return reinterpret_cast<MPI_Datatype>(const_cast<opal::Type*>(type));
}

/// Learns how this release numbers its elements. Call before any type is read.
void start_descriptors(int major_version);

}  // namespace stridepack::mpi::preload
