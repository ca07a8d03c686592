#pragma once

#include <cstdint>
#include <utility>

namespace stridepack::detail {

enum class Direction : std::uint8_t { pack, unpack };

/// Puts what belongs to memory and what belongs to the packed stream in the order (to, from).
template <class T>
constexpr std::pair<T, T> to_and_from(Direction direction, T memory, T packed) {
  return direction == Direction::pack ? std::pair(packed, memory) : std::pair(memory, packed);
}

}  // namespace stridepack::detail
