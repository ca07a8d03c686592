// Gathering and scattering blocks of one width straight from a list of indices.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/copy/indices.hpp"
#include "kernels/direction.hpp"

namespace stridepack::detail {

/// Rows of blocks. On the listed side an index picks one of `length`, and on the other they follow
/// in order. Strides lie between blocks and pitches between rows.
struct IndexedGrid {
  std::int64_t block_bytes = 0;
  std::int64_t length = 0;
  std::int64_t listed_stride = 0;
  std::int64_t other_stride = 0;
  std::int64_t listed_pitch = 0;
  std::int64_t other_pitch = 0;
  bool prefetches = false;  ///< The listed side lies beyond the cache.
  /// Unless it is 0, each row prefetches so many bytes of the next on the listed side.
  std::int64_t next_row_bytes = 0;
};

/// It touches no byte outside the blocks. An index outside the row is taken as by `position_of`.
using IndexedMove = void (*)(std::byte* listed, std::byte* other, const IndexedGrid& grid,
                             const Indices& indices, std::int64_t rows);

/// To pack is to gather.
IndexedMove indexed_move(Direction direction, std::int64_t block_bytes);

}  // namespace stridepack::detail
