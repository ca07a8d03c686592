// A value that is made once, on first use, from any thread.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

namespace stridepack::detail {

/// Holds one object whose type only its users know; all of them must name the same type. Once it
/// is filled, reading it takes no lock. If making the object throws, the slot stays empty.
class Slot {
 public:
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
  template <class T, class Make>
  [[gnu::noinline, gnu::cold]] const void* fill(Make make) const {
    const std::scoped_lock lock(mutex_);
    if (!owner_) {
      owner_ = std::unique_ptr<const T>(new T(make()));
      value_.store(owner_.get(), std::memory_order_release);
    }
    return owner_.get();
  }

  mutable std::atomic<const void*> value_ = nullptr;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const void> owner_;
};

}  // namespace stridepack::detail
