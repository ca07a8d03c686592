// Moving a fragment of a message for the host.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "engine/move.hpp"
#include "engine/prepare.hpp"
#include "preload/devices.hpp"
#include "preload/types.hpp"

namespace stridepack::mpi::preload {

using detail::TypedBuffer;

/// Some items in the program's memory.
struct Message {
  KnownType& known;
  const void* buffer;
  std::int64_t count;

  [[nodiscard]] std::int64_t bytes() const { return count * known.size(); }
};

/// A range of a message's stream, and where it lies packed.
struct Fragment {
  std::byte* packed;
  std::int64_t begin;
  std::int64_t end;

  [[nodiscard]] std::int64_t bytes() const { return end - begin; }
};

/// Fills in `typed` if the outcome is `served`. Call it once for each fragment, whoever moves it.
template <Direction direction>
[[gnu::always_inline]] inline Outcome admit(const Message& message, const Fragment& fragment,
                                            TypedBuffer& typed) noexcept {
  KnownType& known = message.known;
  Outcome outcome = known.verdict(direction, message.count);
  if (outcome == Outcome::new_type) [[unlikely]] {
    // A receive may have room for far more than will come.
    known.note_use(fragment.begin == 0, fragment.bytes(),
                   direction == Direction::pack ? message.bytes() - fragment.end : 0);
    outcome = known.verdict(direction, message.count);
  }
  if (outcome != Outcome::served) return outcome;
  try {
    typed = detail::prepare<direction>(known.type(), message.count, unchecked(message.buffer));
  } catch (...) {
    return known.note_failure(direction, message.count);
  }
  if (surely_no_gpu() ||
      all_host_memory({typed.origin, typed.origin + typed.low, typed.origin + typed.high - 1,
                       reinterpret_cast<std::uintptr_t>(fragment.packed)})) {
    return Outcome::served;
  }
  return Outcome::device_memory;
}

inline constexpr std::int64_t min_bounced_bytes = 512;
/// The longest fragment of the hosts' shared memory.
inline constexpr std::int64_t max_bounced_bytes = 32 << 10;

/// The string instruction is at its best if both sides lie alike in their cache lines.
inline std::byte* private_room_like(const std::byte* shared) noexcept {
  constexpr std::int64_t line = detail::cache_line_bytes;
  alignas(line) static thread_local std::array<std::byte, max_bounced_bytes + line> room;
  return &room[reinterpret_cast<std::uintptr_t>(shared) % line];
}

/// The fragment may lie in shared memory.
template <Direction direction>
void move_fragment(KnownType& known, const TypedBuffer& typed, const Fragment& fragment) noexcept {
  const auto move = [&](std::byte* packed) {
    detail::move_range(typed, packed, fragment.begin, fragment.end);
  };
  const std::int64_t bytes = fragment.bytes();
  if (bytes < min_bounced_bytes || bytes > max_bounced_bytes) return move(fragment.packed);
  known.trials(direction, bytes)
      .run({direction == Direction::pack, fragment.packed, private_room_like(fragment.packed),
            bytes},
           move);
}

}  // namespace stridepack::mpi::preload
