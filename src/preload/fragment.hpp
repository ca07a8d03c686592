// Moving a fragment of a message for the host.
#pragma once

#include <cstddef>
#include <cstdint>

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

template <Direction direction>
void move_fragment(KnownType& known, const TypedBuffer& typed, const Fragment& fragment) noexcept {
  known.bounce(direction).move(typed, fragment.packed, fragment.begin, fragment.end);
}

}  // namespace stridepack::mpi::preload
