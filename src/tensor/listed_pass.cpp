#include "tensor/listed_pass.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "base/cache.hpp"
#include "base/threads.hpp"

namespace stridepack::detail {

using std::int64_t;

std::optional<ListedPass> ListedPass::of(const Axes& axes, int listed_side, bool large) {
  const int other_side = listed_side == source_side ? destination_side : source_side;
  const int listed_axis = axes.indexed_axis(listed_side);
  const int inner_axes = axes.rank() - 1 - listed_axis;
  if (listed_axis > 1 || inner_axes > 1) return std::nullopt;
  if (inner_axes == 1 && axes.axes.back().strides_bits != axes.element_bits) return std::nullopt;

  ListedPass pass;
  IndexedGrid& grid = pass.grid_;
  const Axis& listed = axes.axes[listed_axis];
  grid.block_bytes = axes.element_bits[listed_side] / 8;
  if (inner_axes == 1) grid.block_bytes *= axes.axes.back().length;
  grid.length = axes.indexed_length();
  grid.listed_stride = listed.strides_bits[listed_side] / 8;
  grid.other_stride = listed.strides_bits[other_side] / 8;
  grid.prefetches = std::abs(grid.listed_stride) * (grid.length - 1) >= streaming_bytes() / 2;
  // Tiles prefetch the whole of such blocks, and stream them out.
  if (grid.block_bytes > 2 * cache_line_bytes && (large || grid.prefetches) &&
      listed.length >= prefetch_bytes / grid.block_bytes) {
    return std::nullopt;
  }
  if (listed_axis == 1) {
    pass.rows_ = axes.axes[0].length;
    grid.listed_pitch = axes.axes[0].strides_bits[listed_side] / 8;
    grid.other_pitch = axes.axes[0].strides_bits[other_side] / 8;
    // The hardware finds no order in the blocks of a row, though they touch most of its lines.
    const int64_t row_bytes = grid.listed_stride * (grid.length - 1) + grid.block_bytes;
    if (grid.listed_stride > 0 && grid.block_bytes < cache_line_bytes &&
        row_bytes <= 4 * cached_piece_bytes && row_bytes / cache_line_bytes <= listed.length &&
        pass.rows_ >= streaming_bytes() / 2 / row_bytes) {
      grid.next_row_bytes = row_bytes;
    }
    // Tiles use whole cache lines where the sides differ in order.
    if (std::abs(grid.other_pitch) < std::abs(grid.other_stride)) return std::nullopt;
  }
  pass.direction_ = listed_side == source_side ? Direction::pack : Direction::unpack;
  pass.move_ = indexed_move(pass.direction_, grid.block_bytes);
  return pass;
}

void ListedPass::run(std::byte* from, std::byte* to, const Indices& indices, int threads) const {
  const bool gathers = direction_ == Direction::pack;
  std::byte* const in_list = gathers ? from : to;
  std::byte* const in_order = gathers ? to : from;
  const int workers = useful_threads(threads, rows_ * indices.count * grid_.block_bytes);
  if (workers == 1) return move_(in_list, in_order, grid_, indices, rows_);
  const bool by_rows = rows_ >= indices.count || rows_ >= 8 * workers;
  parallel_for(workers, 0, by_rows ? rows_ : indices.count, 1, [&](int64_t first, int64_t last) {
    if (by_rows) {
      move_(in_list + first * grid_.listed_pitch, in_order + first * grid_.other_pitch, grid_,
            indices, last - first);
    } else {
      move_(in_list, in_order + first * grid_.other_stride, grid_,
            indices.part(first, last - first), rows_);
    }
  });
}

std::string ListedPass::describe() const {
  return fmt::format("one pass over listed blocks of {} bytes", grid_.block_bytes);
}

}  // namespace stridepack::detail
