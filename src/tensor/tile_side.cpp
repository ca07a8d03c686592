#include "tensor/tile_side.hpp"

#include "kernels/copy/bits.hpp"
#include "kernels/copy/list.hpp"

namespace stridepack::detail {

using std::int64_t;

TileSide::TileSide(const TilePlan& plan, int side, const CopyOperands& operands, const Tile& tile,
                   int64_t* table)
    : axes_(plan.axes),
      plan_(plan.sides[tile.kind][side]),
      tile_(tile),
      side_(side),
      origin_(side == destination_side
                  ? operands.to
                  : const_cast<std::byte*>(side == source_side ? operands.from : operands.mask)),
      indices_(operands.indices),
      table_(table) {}

std::span<int64_t> TileSide::offsets(int axes) const {
  // From the inside out, each axis repeats the table so far. The first trip is shifted last, as the
  // others are made from it.
  int64_t* const table = table_;
  table[0] = in_units(tile_.offset_bits(axes_, side_));
  int64_t filled = 1;
  for (int axis = axes - 1; axis >= 0; filled *= tile_.lengths[axis--]) {
    const int64_t length = tile_.lengths[axis];
    const int64_t step = stride(axis);
    const auto place_trips = [&](int64_t first, int64_t count, int64_t start, int64_t* places) {
      if (axis == indexed_axis_) {
        return find_offsets(indices_.part(tile_.starts[axis] + first, count),
                            axes_.indexed_length(), start, step, places);
      }
      for (int64_t i = 0; i < count; ++i) places[i] = start + (first + i) * step;
    };
    if (filled == 1) {
      place_trips(0, length, table[0], table);
      continue;
    }
    for (int64_t trip = length - 1; trip >= 0; --trip) {
      int64_t shift = 0;
      place_trips(trip, 1, 0, &shift);
      for (int64_t i = 0; i < filled; ++i) table[trip * filled + i] = table[i] + shift;
    }
  }
  return {table, static_cast<std::size_t>(filled)};
}

void TileSide::move_tile(std::byte* buffer) const {
  const int last = axes_.rank() - 1;
  if (plan_.program) {
    for (const int64_t offset : offsets(indexed_axis_ + 1)) {
      plan_.program->move_unfinished(at(offset), buffer);
      buffer += plan_.program->size_bytes();
    }
  } else if (!packed()) {
    move_blocks(plan_.move_rows, offsets(plan_.outer_axes), plan_.row_elements, buffer);
  } else if (last == indexed_axis_) {
    move_elements(offsets(last + 1), buffer);
  } else {
    const BitMove move = bit_move(direction_, element_bits_);
    for (const int64_t offset : offsets(last)) {
      move({origin_, offset, stride(last), tile_.lengths[last]}, buffer);
      buffer += tile_.lengths[last];
    }
  }
}

void TileSide::move_elements(std::span<const int64_t> offsets, std::byte* buffer) const {
  if (!packed()) {
    move_blocks(list_move(direction_, true, element_bits_ / 8), offsets, 1, buffer);
    return;
  }
  const BitMove move = bit_move(direction_, element_bits_);
  for (const int64_t offset : offsets) move({origin_, offset, 0, 1}, buffer++);
}

void TileSide::move_blocks(ListMove move, std::span<const int64_t> offsets, int64_t elements,
                           std::byte* buffer) const {
  const int64_t bytes = elements * element_bits_ / 8;
  move(origin_, buffer, offsets.data(), std::ssize(offsets), bytes, bytes);
}

}  // namespace stridepack::detail
