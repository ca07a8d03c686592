#include "preload/symbols.hpp"

#include "base/fail.hpp"

namespace stridepack::mpi::preload {
namespace {

void* require_found(void* address, const char* name) {
  if (address == nullptr) detail::fail(ErrorCode::mpi, "this MPI library has no {}", name);
  return address;
}

}  // namespace

void* host_function(const char* name) { return require_found(shim.find_function(name), name); }
void* host_variable(const char* name) { return require_found(shim.find_variable(name), name); }

}  // namespace stridepack::mpi::preload
