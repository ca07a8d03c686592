// Blocks of one width at constant strides.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stridepack::detail {

/// Rows of blocks, on both sides of a copy. Strides lie between blocks and pitches between rows.
struct Grid {
  std::int64_t block_bytes = 0;
  std::int64_t to_stride = 0;
  std::int64_t from_stride = 0;
  std::int64_t to_pitch = 0;
  std::int64_t from_pitch = 0;
};

/// Whether each row repeats one number of the source, without gaps.
inline bool is_fill(const Grid& grid) {
  return grid.from_stride == 0 && grid.to_stride == grid.block_bytes && 8 % grid.block_bytes == 0;
}

/// Copies row by row and block by block, touching no other byte.
using GridCopy = void (*)(std::byte* to, const std::byte* from, const Grid& grid, std::int64_t rows,
                          std::int64_t columns);

struct GridCopies {
  GridCopy rows = nullptr;
  GridCopy one_row = nullptr;  ///< Starts sooner, for `rows` of 1.
  // For data beyond the cache. Null unless the blocks span several cache lines.
  GridCopy prefetching = nullptr;
  GridCopy streaming = nullptr;
};

GridCopies grid_copies(const Grid& grid);

/// Copies one run of at least a byte.
using RunCopy = void (*)(std::byte* to, const std::byte* from, std::int64_t bytes);

RunCopy run_copy();
/// By the string instruction. Null unless that is the faster for runs of this length.
RunCopy string_run_copy(std::int64_t bytes);
/// Stores past the cache.
RunCopy streaming_run_copy();

/// Must follow any kernel that stored past the cache, before another thread may read its output.
void finish_streaming();

}  // namespace stridepack::detail
