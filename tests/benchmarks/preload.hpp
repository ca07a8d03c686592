// Timing the preload library against the MPI library under it, in one process.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include "message.hpp"
#include "race.hpp"

namespace stridepack::benchmarks {

/// The preload library leaves a type to its host until it has been used enough, so the check and
/// the timing must both come after that.
inline void reach_steady_state(const Contestant& contestant, const Message& message) {
  constexpr std::int64_t warm_up_bytes = 4 << 20;
  contestant.repeat(std::clamp<std::int64_t>(warm_up_bytes / std::ssize(message.packed), 3, 1000));
}

/// Null without the preload library.
inline void (*const pause_preload)(int) =
    reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "stridepack_pause"));

/// The same job, done by the MPI library alone.
inline Contestant by_host(Contestant contestant, std::string name) {
  if (pause_preload == nullptr) throw std::runtime_error("the preload library is not loaded");
  contestant.name = std::move(name);
  contestant.repeat = [repeat = contestant.repeat](std::int64_t calls) {
    pause_preload(1);
    repeat(calls);
    pause_preload(0);
  };
  return contestant;
}

}  // namespace stridepack::benchmarks
