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

struct RaggedMethod {
  RaggedMove move = nullptr;
  const char* name = nullptr;
};

/// For a list of so many runs. They may be moved in any order.
RaggedMethod ragged_method(Direction direction, bool wide, std::int64_t runs,
                           std::int64_t mean_bytes);

}  // namespace stridepack::detail
