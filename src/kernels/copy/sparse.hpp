// Short blocks that each lie in a cache line of their own, as in a grid's face across its rows.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/copy/strided.hpp"

namespace stridepack::detail {

struct SparseGrid : Grid {
  /// From each block to a second one, unless both are 0. The two ends of a row are such twins.
  std::int64_t to_twin = 0;
  std::int64_t from_twin = 0;
  bool cold = false;  ///< Whether the blocks are likely to lie beyond the last cache.
};

/// As a `GridCopy`, with each twin after its block.
using SparseCopy = void (*)(std::byte* to, const std::byte* from, const SparseGrid& grid,
                            std::int64_t rows, std::int64_t columns);

/// Null unless the blocks are short, and far apart on one side.
SparseCopy sparse_copy(const SparseGrid& grid);

}  // namespace stridepack::detail
