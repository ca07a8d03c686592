// Timing the preload library against the MPI library under it, in one process.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "message.hpp"
#include "race.hpp"

namespace stridepack::benchmarks {

/// The preload library leaves a type to its host until it has been used enough, so the check and
/// the timing must both come after that.
inline void reach_steady_state(const Contestant& contestant, const Message& message) {
  constexpr std::int64_t warm_up_bytes = 16 << 20;
  contestant.repeat(std::clamp<std::int64_t>(warm_up_bytes / std::ssize(message.packed), 3, 1000));
}

/// The MPI library's own definition of a function, whatever has been preloaded.
template <class Function>
Function* in_host(const char* name) {
  Dl_info host{};
  dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_version"), &host);
  void* const library = dlopen(host.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) throw std::runtime_error(std::string("cannot find the host's ") + name);
  return reinterpret_cast<Function*>(function);
}

}  // namespace stridepack::benchmarks
