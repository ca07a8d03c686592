// Reaching the host from the module, which links no MPI.
#pragma once

#include "mpi/host.hpp"
#include "preload/shim.hpp"

namespace stridepack::mpi::preload {

/// Set before anything else runs.
inline constinit Shim shim{};

template <class Function>
void hook(const char* name, Function* handler) {
  shim.hook(name, reinterpret_cast<void*>(handler));
}

/// Hooks a function, and returns the host's own.
template <class Function>
Function* replace(const char* name, Function* handler) {
  auto* const host = reinterpret_cast<Function*>(host_function(name));
  hook(name, handler);
  return host;
}

}  // namespace stridepack::mpi::preload
