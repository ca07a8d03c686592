// Standing in for Open MPI's convertor.
#pragma once

#include "preload/open_mpi/internals.hpp"

namespace stridepack::mpi::preload {

void hook_convertor();

/// While set, it is shown each convertor that the host prepares for sending, and nothing is served
/// unless it returns true.
inline bool (*inspect_convertor)(opal::Convertor&) = nullptr;

}  // namespace stridepack::mpi::preload
