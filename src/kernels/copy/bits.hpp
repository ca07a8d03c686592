// Elements of under 8 bits, between their packed form and a byte for each.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/direction.hpp"

namespace stridepack::detail {

/// Packed elements, each with its lowest bit first, and bit 0 the lowest of `memory[0]`.
struct BitRun {
  std::byte* memory;
  std::int64_t offset_bits;
  std::int64_t stride_bits;
  std::int64_t count;
};

/// Bytes that the run shares with other elements are read and changed atomically, so other threads
/// may write those. In the bytes at `padded`, the bits above an element are written as zeros, and
/// ignored when read.
using BitMove = void (*)(const BitRun& run, std::byte* padded);

/// For elements of 1, 4 and 6 bits. Packing reads the run, and unpacking writes it.
BitMove bit_move(Direction direction, int element_bits);

}  // namespace stridepack::detail
