// Reaching the host from the module, which links no MPI.
#pragma once

#include "datatype/fail.hpp"
#include "mpi/preload/shim.hpp"

namespace stridepack::mpi::preload {

/// Set before anything else runs.
inline constinit Shim shim{};

/// Throws `mpi` if the host lacks it.
inline void* host_function(const char* name) {
  void* const address = shim.find_function(name);
  if (address == nullptr) detail::fail(ErrorCode::mpi, "this MPI library has no {}", name);
  return address;
}

inline void* host_variable(const char* name) {
  void* const address = shim.find_variable(name);
  if (address == nullptr) detail::fail(ErrorCode::mpi, "this MPI library has no {}", name);
  return address;
}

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
