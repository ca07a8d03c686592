// The checks that come before any move. They are inline, since small messages pay for each call.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/fail.hpp"
#include "engine/plan.hpp"
#include "stridepack/convertor.hpp"

namespace stridepack::detail {

inline std::uintptr_t origin_of(const ConstMemory& memory) {
  return reinterpret_cast<std::uintptr_t>(memory.data()) + memory.origin_bytes();
}

inline void require_inside(Interval data, const ConstMemory& memory) {
  std::int64_t low = 0;
  std::int64_t high = 0;
  if (__builtin_add_overflow(data.low, memory.origin_bytes(), &low) ||
      __builtin_add_overflow(data.high, memory.origin_bytes(), &high) || low < 0 ||
      high > memory.size()) {
    fail(ErrorCode::out_of_bounds,
         "the layout reaches from offset {} to {}, but the memory has {} bytes, with the origin at "
         "byte {}",
         data.low, data.high, memory.size(), memory.origin_bytes());
  }
}

template <Direction direction>
[[gnu::always_inline]] inline TypedBuffer prepare(const Datatype& type, std::int64_t count,
                                                  const ConstMemory& memory, int threads = 1) {
  require_positive(threads, "threads");
  const auto [size, data] = footprint(type, count);
  if (size == 0) return {};
  if (memory.checked()) require_inside(data, memory);
  const Plan& plan = Plan::of(type, count);
  return {.program = direction == Direction::pack ? &plan.for_pack() : &plan.for_unpack(size),
          .origin = origin_of(memory),
          .size = size,
          .low = data.low,
          .high = data.high,
          .checked = memory.checked(),
          .threads = threads};
}

/// Whether some addresses lie within the true bounds of a buffer.
inline bool meets(const TypedBuffer& buffer, std::uintptr_t address, std::int64_t bytes) {
  return bytes != 0 && address < buffer.origin + buffer.high &&
         address + bytes > buffer.origin + buffer.low;
}

[[gnu::always_inline]] inline void require_apart(const TypedBuffer& buffer, const std::byte* packed,
                                                 std::int64_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(packed);
  if (buffer.checked && meets(buffer, address, bytes)) {
    fail(ErrorCode::overlap,
         "the packed bytes at offset {} lie within the layout, which reaches from {} to {}",
         static_cast<std::int64_t>(address - buffer.origin), buffer.low, buffer.high);
  }
}

inline void require_in_stream(std::int64_t position, std::int64_t size) {
  if (position < 0 || position > size) {
    fail(ErrorCode::out_of_bounds, "position {} lies outside the stream of {} bytes", position,
         size);
  }
}

[[gnu::always_inline]] inline void require_capacity(std::int64_t capacity, std::int64_t size) {
  if (capacity < size) {
    fail(ErrorCode::out_of_bounds, "the packed buffer has {} bytes, but the stream has {}",
         capacity, size);
  }
}

[[gnu::always_inline]] inline void require_room(const TypedBuffer& buffer, const std::byte* packed,
                                                std::int64_t capacity, std::int64_t size) {
  require_capacity(capacity, size);
  require_apart(buffer, packed, size);
}

}  // namespace stridepack::detail
