// The kernel for transposes, where the two sides run along different axes.
//
// A block loads a tile into shared memory along the source's axis, and stores it along the
// destination's. A tile has 1,024 cells: 32 by 32, or longer and thinner where an axis is short.
// A cell is a square of elements whose side is one word, and is transposed in registers, so narrow
// elements move in words too. Shared memory has a plane for each line of a cell, with slots at
// least a bank wide and a pitch that spreads both phases over all banks.
#pragma once

#include "cuda/maps.hpp"

namespace stridepack::detail::gpu {

/// A cell of a tile, as one side sees it: `x` cells along its axis, and `y` along the other.
struct TileCell {
  uint32_t x = 0;
  uint32_t y = 0;
  uint32_t slot = 0;
  Address offset = 0;  ///< It wraps, since cells past the edge may lie past 64 bits.
};

/// The axis along which one side runs.
struct TileAxis {
  int64_t cells = 0;
  int64_t cell_stride_bytes = 0;   ///< On that side.
  int64_t cross_stride_bytes = 0;  ///< On the other side.
  int64_t line_stride_bytes = 0;   ///< Between the lines of a cell, on the other side.
  uint32_t tile_shift = 0;         ///< A tile is 2^tile_shift cells long.
  uint32_t pitch_slots = 0;
  uint32_t tiles = 0;
  Divisor<uint32_t> tiles_divisor;
  /// Thread 0's cells. Another thread's lie the same distances from its first.
  TileCell batch_cells[batch];
};

/// Cells are numbered along the side's axis first.
constexpr TileCell tile_cell(const TileAxis& along, const TileAxis& across, uint32_t number) {
  const uint32_t y = number >> along.tile_shift;
  const uint32_t x = number - (y << along.tile_shift);
  return {x, y, x * along.pitch_slots + y * across.pitch_slots,
          x * static_cast<Address>(along.cell_stride_bytes) +
              y * static_cast<Address>(across.cross_stride_bytes)};
}

struct TileLaunch {
  Sides<Address> origins;
  uint32_t element_bytes = 1;
  uint32_t word_bytes = 1;
  Sides<TileAxis> axes;
  StridedMap<uint32_t, int64_t> matrices;  ///< All other axes.
};

template <class Word, int element_bytes>
struct TileKernel {
  using Parameters = TileLaunch;
  using Slot = std::conditional_t<(sizeof(Word) < 4), uint32_t, Word>;
  static constexpr int phases = 2;
  static constexpr int lines = sizeof(Word) / element_bytes;
  static constexpr uint32_t plane_slots = block_items + 32;
  static constexpr uint32_t shared_slots = lines * plane_slots;

  template <class Machine>
  STRIDEPACK_PORTABLE static void run(const Parameters& p, int phase, uint32_t block,
                                      uint32_t thread, Machine& machine) {
    const uint32_t strip = p.axes.to.tiles_divisor.quotient(block);
    const uint32_t matrix[1] = {p.axes.from.tiles_divisor.quotient(strip)};
    Sides<int64_t> place[1];
    p.matrices.locate(matrix, place);
    const Span from(p.axes.from, strip - matrix[0] * p.axes.from.tiles);
    const Span to(p.axes.to, block - strip * p.axes.to.tiles);
    if (phase == 0) {
      load(Side(p.origins.from + place[0].from, from, to, thread), machine);
    } else {
      store(Side(p.origins.to + place[0].to, to, from, thread), machine);
    }
  }

 private:
  /// The cells of one tile along an axis.
  struct Span {
    STRIDEPACK_PORTABLE Span(const TileAxis& whole, uint32_t tile)
        : axis(whole), first(int64_t{tile} << whole.tile_shift) {
      const int64_t left = axis.cells - first;
      count = left < block_items ? static_cast<uint32_t>(left) : block_items;
    }

    const TileAxis& axis;
    int64_t first;
    uint32_t count;  ///< It may go on past the tile.
  };

  /// A thread's cells on one side.
  struct Side {
    STRIDEPACK_PORTABLE Side(Address matrix, const Span& along, const Span& across, uint32_t thread)
        : line_stride_bytes(across.axis.line_stride_bytes) {
      const TileCell first = tile_cell(along.axis, across.axis, thread);
      const Address start = matrix + along.first * along.axis.cell_stride_bytes +
                            across.first * across.axis.cross_stride_bytes + first.offset;
      STRIDEPACK_UNROLL
      for (int i = 0; i < batch; ++i) {
        const TileCell step = i == 0 ? TileCell() : along.axis.batch_cells[i];
        inside[i] = first.x + step.x < along.count && first.y + step.y < across.count;
        addresses[i] = start + step.offset;
        slots[i] = first.slot + step.slot;
      }
    }

    Address line_stride_bytes;
    bool inside[batch];
    Address addresses[batch];
    uint32_t slots[batch];
  };

  /// Element `index` of each word.
  STRIDEPACK_PORTABLE static Word column(const Word (&words)[lines], int index) {
    if constexpr (lines == 1) {
      return words[0];
    } else {
      constexpr int bits = 8 * element_bytes;
      Word result = 0;
      STRIDEPACK_UNROLL
      for (int line = 0; line < lines; ++line) {
        result |= (words[line] >> (index * bits) & ((Word{1} << bits) - 1)) << (line * bits);
      }
      return result;
    }
  }

  template <class Machine>
  STRIDEPACK_PORTABLE static void load(const Side& side, Machine& machine) {
    Word cells[batch][lines] = {};
    STRIDEPACK_UNROLL
    for (int i = 0; i < batch * lines; ++i) {
      if (!side.inside[i / lines]) continue;
      cells[i / lines][i % lines] = machine.template load<Word>(side.addresses[i / lines] +
                                                                i % lines * side.line_stride_bytes);
    }
    STRIDEPACK_UNROLL
    for (int i = 0; i < batch * lines; ++i) {
      machine.store_shared(i % lines * plane_slots + side.slots[i / lines],
                           Slot{column(cells[i / lines], i % lines)});
    }
  }

  template <class Machine>
  STRIDEPACK_PORTABLE static void store(const Side& side, Machine& machine) {
    STRIDEPACK_UNROLL
    for (int i = 0; i < batch * lines; ++i) {
      const Slot slot = machine.load_shared(i % lines * plane_slots + side.slots[i / lines]);
      if (!side.inside[i / lines]) continue;
      machine.store(side.addresses[i / lines] + i % lines * side.line_stride_bytes,
                    static_cast<Word>(slot));
    }
  }
};

}  // namespace stridepack::detail::gpu
