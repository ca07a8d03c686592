// When the preload library is at work, and how long the program's handles last.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "mpi/preload/handle_table.hpp"

namespace stridepack::mpi::preload {

/// True from the end of `MPI_Init` to the start of `MPI_Finalize`.
inline constinit std::atomic<bool> active = false;

/// Whether the thread level is `MPI_THREAD_MULTIPLE`. Set before `active`.
inline constinit bool multithreaded = false;

/// Another thread may free a type or a communicator while a call that uses it waits. One of these,
/// made before that call, tells afterwards whether its handles are still good.
class HandleWatch {
 public:
  /// Call before the host frees a handle.
  static void note_release() noexcept {
    if (!multithreaded) return;
    const std::scoped_lock lock(lock_);
    releases_.fetch_add(1, std::memory_order_relaxed);
  }

  /// No handle is freed during `action`.
  template <class Action>
  void unless_released(const Action& action) const noexcept {
    std::unique_lock lock(lock_, std::defer_lock);
    if (multithreaded) lock.lock();
    if (releases_.load(std::memory_order_relaxed) == releases_before_) action();
  }

 private:
  static inline constinit SpinLock lock_;
  static inline constinit std::atomic<std::uint64_t> releases_ = 0;
  std::uint64_t releases_before_ = releases_.load(std::memory_order_relaxed);
};

}  // namespace stridepack::mpi::preload
