// A value that is made once, on first use, from any thread.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "base/process.hpp"

namespace stridepack::detail {

/// Holds one object whose type only its users know; all of them must name the same type. Once it
/// is filled, reading it takes no lock. If making the object throws, the slot stays empty.
class Slot {
 public:
  Slot() = default;
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;
  ~Slot() {
    if (const void* value = value_.load(std::memory_order_acquire)) destroy_(value);
  }

  /// `make()` returns a `T` by value.
  template <class T, class Make>
  const T& get(const Make& make) const {
    const void* value = value_.load(std::memory_order_acquire);
    if (value == nullptr) [[unlikely]] {
      value = fill<T>(make);
    }
    return *static_cast<const T*>(value);
  }

 private:
  /// A lock that knows the process of its holder. A `fork` copies no other thread, so the child
  /// takes over a lock that the parent held.
  class Turn {
   public:
    explicit Turn(std::atomic<pid_t>& holder) : holder_(holder) {
      const pid_t self = process_id();
      while (holder_.exchange(self) == self) std::this_thread::sleep_for(pause);
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { holder_ = 0; }

   private:
    /// It polls, since `atomic::notify_all` misses those that wait in another shared library.
    static constexpr std::chrono::microseconds pause{50};

    std::atomic<pid_t>& holder_;
  };

  template <class T, class Make>
  [[gnu::noinline, gnu::cold]] const void* fill(Make make) const {
    const Turn turn(filler_);
    if (value_ == nullptr) {
      destroy_ = [](const void* value) { delete static_cast<const T*>(value); };
      value_ = new T(make());
    }
    return value_;
  }

  mutable std::atomic<const void*> value_ = nullptr;
  mutable void (*destroy_)(const void*) = nullptr;
  mutable std::atomic<pid_t> filler_ = 0;
};

}  // namespace stridepack::detail
