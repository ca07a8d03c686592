// A layout's memory as a grid of bounded size, with what is packed from each cell.
#pragma once

#include <cstdint>
#include <vector>

#include "stridepack/datatype.hpp"
#include "stridepack/native.hpp"

namespace stridepack::detail {

/// Memory is cut into rows at one of the layout's strides, so that a matrix looks like one. A cell
/// is part of a row, or the same part of several rows.
struct MemoryMap {
  struct Cell {
    std::int64_t used_bytes = 0;  ///< Counted each time that they are packed.
    double place_sum = 0;         ///< Of the places of those bytes in the stream, each from 0 to 1.
    std::int64_t first = 0;       ///< Where in the stream the first of them is,
    std::int64_t last = 0;        ///< and where the last visit to the cell starts.
  };

  /// Whole rows may reach past 64 bits.
  Int128 first_offset = 0;
  Int128 row_bytes = 1;
  Int128 memory_rows = 0;
  Int128 span_bytes = 0;  ///< The last row may be cut short.
  Int128 cell_bytes = 1;  ///< Of one row.
  Int128 cell_rows = 1;
  int columns = 0;
  int rows = 0;
  std::vector<Cell> cells;   ///< Row by row. Empty without data.
  bool whole_cells = false;  ///< Whether each is moved as one piece or not at all.
  bool exact = true;         ///< False if the cells were filled from a sample.

  /// The bytes of memory in a cell.
  [[nodiscard]] Int128 room(int row, int column) const;
};

MemoryMap map_memory(const Datatype& type, std::int64_t count);

}  // namespace stridepack::detail
