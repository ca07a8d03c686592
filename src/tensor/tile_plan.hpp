// The plan of a copy that goes through the cache a tile at a time, and can do anything on the way.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/copy/list.hpp"
#include "tensor/axes.hpp"
#include "tensor/copy_spec.hpp"
#include "tensor/strided_program.hpp"
#include "tensor/tiling.hpp"
#include "transform/format_cast.hpp"

namespace stridepack::detail {

/// How one side's part of one kind of tile is read or written.
struct SidePlan {
  /// The elements within each trip through the first `outer_axes` axes are a row: they are adjacent
  /// and not packed.
  int outer_axes = 0;
  std::int64_t row_elements = 1;
  /// The cast takes the rows where they lie. Otherwise the elements pass through a buffer.
  bool direct = false;
  /// Moves them to or from the buffer, once for each index. Without it, a table of offsets does.
  std::optional<StridedProgram> program;
  ListMove move_rows = nullptr;  ///< For that table.
};

struct TilePlan {
  /// With `large`, the two sides together are more than the cache holds.
  TilePlan(const Axes& sorted, const FormatCast& conversion, const CopySpec& spec, bool large);

  [[nodiscard]] std::string describe() const;

  Axes axes;
  FormatCast cast;
  /// Unless it is 0, tiles are short pieces of a long row with this stride in the source, and each
  /// prefetches a later one. The hardware would pause during every cast.
  std::int64_t prefetched_stride_bytes;
  Tiling tiling;
  std::vector<std::array<SidePlan, max_sides>> sides;  ///< By `Tile::kind`.
  std::int64_t table_entries = 1;                      ///< The most offsets that a side needs.
  std::int64_t buffered_elements = 0;                  ///< The most that stop in a buffer at once.
  std::int64_t larger_side_bytes = 0;
  bool in_place;
  bool prefetches = false;
  bool one_row = false;      ///< One call of the cast does it all.
  bool repeats_one = false;  ///< The source is a single element.
  RunCopy stream;            ///< Null unless stores may bypass the cache.
};

}  // namespace stridepack::detail
