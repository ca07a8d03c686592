// A queue of fragments in shared memory, from one writer to one reader.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "base/arithmetic.hpp"
#include "base/cache.hpp"

namespace stridepack::exchange {

/// Processors fetch cache lines in pairs, so what different ranks write lies this far apart.
inline constexpr std::int64_t apart_bytes = 2 * detail::cache_line_bytes;

/// One end of the queue. Its memory starts as zeros, and holds the number of fragments that have
/// been read, and then the slots. Each slot starts with its fragment's number, which is written
/// last, so that a short fragment and the news of it arrive in one cache line.
class Ring {
 public:
  struct Shape {
    [[nodiscard]] std::int64_t header_bytes() const {
      return fragment_bytes <= 1024 ? std::int64_t{sizeof(Header)} : detail::cache_line_bytes;
    }
    [[nodiscard]] std::int64_t slot_bytes() const {
      return detail::divide_up(header_bytes() + fragment_bytes, apart_bytes) * apart_bytes;
    }
    [[nodiscard]] std::int64_t bytes() const { return apart_bytes + slots * slot_bytes(); }

    std::int64_t fragment_bytes = 0;
    std::int64_t slots = 0;
  };

  Ring(std::byte* memory, Shape shape)
      : shape_(shape), read_(reinterpret_cast<std::int64_t*>(memory)), slot_(first_slot()) {}

  [[nodiscard]] std::int64_t fragment_bytes() const { return shape_.fragment_bytes; }

  // The writer's calls. It fills `back` only if it knows that there is room.
  [[nodiscard]] bool has_room() { return has_read(passed_ - shape_.slots + 1); }
  [[nodiscard]] bool drained() { return has_read(passed_); }
  [[nodiscard]] std::span<std::byte> back() const { return fragment(shape_.fragment_bytes); }
  void push(std::int64_t bytes) {
    header().bytes = bytes;
    std::atomic_ref(header().number).store(passed_ + 1, std::memory_order_release);
    pass();
  }

  // The reader's calls.
  [[nodiscard]] std::optional<std::span<std::byte>> front() const {
    if (std::atomic_ref(header().number).load(std::memory_order_acquire) <= passed_) return {};
    return fragment(std::clamp<std::int64_t>(header().bytes, 0, shape_.fragment_bytes));
  }
  void pop() {
    pass();
    std::atomic_ref(*read_).store(passed_, std::memory_order_release);
  }

 private:
  struct Header {
    std::int64_t number;
    std::int64_t bytes;
  };

  [[nodiscard]] std::byte* first_slot() const {
    return reinterpret_cast<std::byte*>(read_) + apart_bytes;
  }
  [[nodiscard]] Header& header() const { return *reinterpret_cast<Header*>(slot_); }
  [[nodiscard]] std::span<std::byte> fragment(std::int64_t bytes) const {
    return {slot_ + shape_.header_bytes(), static_cast<std::size_t>(bytes)};
  }
  bool has_read(std::int64_t fragments) {
    if (known_read_ < fragments) {
      known_read_ = std::atomic_ref(*read_).load(std::memory_order_acquire);
    }
    return known_read_ >= fragments;
  }
  void pass() {
    slot_ = ++passed_ % shape_.slots == 0 ? first_slot() : slot_ + shape_.slot_bytes();
  }

  Shape shape_;
  std::int64_t* read_;
  std::byte* slot_;
  std::int64_t passed_ = 0;  ///< The fragments that this end has written or read.
  std::int64_t known_read_ = 0;
};

}  // namespace stridepack::exchange
