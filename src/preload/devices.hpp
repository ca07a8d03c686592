// Keeping the CPU away from GPU memory.
//
// A GPU runtime can be loaded at any time. The loader appends each new library to a list, so
// while the last library of a list without runtimes has no successor, there is still none.
#pragma once

#include <link.h>

#include <atomic>
#include <cstdint>
#include <initializer_list>

namespace stridepack::mpi::preload {

/// That last library, which stays loaded. Null if there is no such library.
inline constinit link_map* last_library_without_gpu = nullptr;

/// Call once the host is initialized.
void start_device_watch() noexcept;
void stop_device_watch() noexcept;

/// True if no address can be GPU memory. If false, ask `all_host_memory`.
inline bool surely_no_gpu() noexcept {
  link_map* last = last_library_without_gpu;
  return last != nullptr &&
         std::atomic_ref(last->l_next).load(std::memory_order_relaxed) == nullptr;
}

/// Whether no GPU runtime is loaded, or the loaded ones disown each of `addresses`. A null address
/// stands for `MPI_BOTTOM`, whose data may lie in any number of allocations.
bool all_host_memory(std::initializer_list<std::uintptr_t> addresses) noexcept;

}  // namespace stridepack::mpi::preload
