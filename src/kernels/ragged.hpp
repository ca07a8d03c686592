// Runs of listed lengths at listed offsets.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/direction.hpp"

namespace stridepack::detail {

/// Moves the units from `first` to before `end`, touching no other byte. Run r starts with unit
/// `starts[r]` at `offsets[r]`, and run 0 holds unit `first`. Both tables have the width that the
/// function was chosen for.
using RaggedMove = void (*)(std::byte* memory, std::byte* packed, const void* offsets,
                            const void* starts, std::int64_t first, std::int64_t end,
                            std::int64_t unit_bytes);

enum class RaggedOrder : std::uint8_t {
  listed,
  /// Sorts each batch of runs by length, which spares a mispredicted branch per short run.
  by_length,
};

RaggedMove ragged_move(Direction direction, bool wide, RaggedOrder order);

}  // namespace stridepack::detail
