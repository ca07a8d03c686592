// A map from MPI handles that is read without a lock.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <new>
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

/// Entries are never freed, so a value's address stays valid. After `erase`, the value may be
/// handed to another handle. The table needs no construction or destruction at run time.
template <class Handle, class Value>
class HandleTable {
 public:
  [[nodiscard]] Value* find(Handle handle) const noexcept {
    Entry* entry = search(bucket(handle), handle);
    return entry != nullptr ? &entry->value : nullptr;
  }

  /// Calls `fill(value)` and then publishes the value. Returns false, and does neither, if the
  /// handle is there already or memory has run out.
  template <class Fill>
  bool insert(Handle handle, const Fill& fill) noexcept {
    const std::scoped_lock lock(lock_);
    const std::size_t index = bucket(handle);
    if (search(index, handle) != nullptr) return false;
    Entry* entry = search_key(index, vacant);
    if (entry == nullptr) {
      entry = new (std::nothrow) Entry{.next = buckets_[index].load(std::memory_order_relaxed)};
      if (entry == nullptr) return false;
      buckets_[index].store(entry, std::memory_order_release);
    }
    fill(entry->value);
    entry->key.store(key(handle), std::memory_order_release);
    return true;
  }

  /// If two threads erase one handle at once, another handle may be lost from the table.
  void erase(Handle handle) noexcept {
    if (Entry* entry = search(bucket(handle), handle)) {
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
    Value value{};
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
