// Blocks of one width at listed offsets.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/direction.hpp"

namespace stridepack::detail {

/// Moves `count` blocks in order, touching no other byte. `offsets` has the width that the function
/// was chosen for. Up to 64 bytes, blocks must be adjacent in the packed stream.
using ListMove = void (*)(std::byte* memory, std::byte* packed, const void* offsets,
                          std::int64_t count, std::int64_t block_bytes, std::int64_t packed_stride);

ListMove list_move(Direction direction, bool wide, std::int64_t block_bytes);

}  // namespace stridepack::detail
