// A map from MPI handles that is read without a lock.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <new>
#include <optional>
#include <thread>
#include <type_traits>

namespace stridepack::mpi::preload {

/// Cheaper than a mutex, which shows in programs that rebuild a small type for every message.
class SpinLock {
 public:
  void lock() noexcept {
    while (held_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() noexcept { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

/// A value keeps its address until it is erased. Entries are reused but never freed, so a search
/// may pass one at any time. The table needs no construction or destruction at run time.
template <class Handle, class Value>
class HandleTable {
 public:
  [[nodiscard]] Value* find(Handle handle) const noexcept {
    Entry* entry = search(bucket(handle), handle);
    return entry != nullptr ? &*entry->value : nullptr;
  }

  /// Makes a value from the arguments, unless the handle has one. Null if memory has run out.
  template <class... Arguments>
  Value* insert(Handle handle, const Arguments&... arguments) noexcept {
    const std::scoped_lock lock(lock_);
    const std::size_t index = bucket(handle);
    if (Entry* found = search(index, handle)) return &*found->value;
    Entry* entry = search_key(index, vacant);
    if (entry == nullptr) {
      entry = new (std::nothrow) Entry{.next = buckets_[index].load(std::memory_order_relaxed)};
      if (entry == nullptr) return nullptr;
      buckets_[index].store(entry, std::memory_order_release);
    }
    Value& value = entry->value.emplace(arguments...);
    entry->key.store(key(handle), std::memory_order_release);
    return &value;
  }

  /// No other thread may be using the handle.
  void erase(Handle handle) noexcept {
    if (Entry* entry = search(bucket(handle), handle)) {
      entry->value.reset();
      entry->key.store(vacant, std::memory_order_release);
    }
  }

 private:
  static constexpr int bucket_bits = 14;
  /// Neither an aligned address nor a 32-bit handle.
  static constexpr std::uint64_t vacant = UINT64_MAX;

  struct Entry {
    std::atomic<std::uint64_t> key = vacant;
    Entry* next = nullptr;
    std::optional<Value> value = std::nullopt;
  };

  static std::uint64_t key(Handle handle) noexcept {
    if constexpr (std::is_pointer_v<Handle>) {
      return reinterpret_cast<std::uintptr_t>(handle);
    } else {
      return static_cast<std::uint32_t>(handle);
    }
  }

  /// Fibonacci hashing, which spreads both consecutive integers and evenly spaced addresses.
  static std::size_t bucket(Handle handle) noexcept {
    return key(handle) * 0x9E3779B97F4A7C15U >> (64 - bucket_bits);
  }

  Entry* search_key(std::size_t index, std::uint64_t wanted) const noexcept {
    Entry* entry = buckets_[index].load(std::memory_order_acquire);
    while (entry != nullptr && entry->key.load(std::memory_order_acquire) != wanted) {
      entry = entry->next;
    }
    return entry;
  }

  Entry* search(std::size_t index, Handle handle) const noexcept {
    return key(handle) != vacant ? search_key(index, key(handle)) : nullptr;
  }

  std::array<std::atomic<Entry*>, std::size_t{1} << bucket_bits> buckets_{};
  SpinLock lock_;
};

}  // namespace stridepack::mpi::preload
