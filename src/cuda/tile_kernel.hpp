// The kernel for transposes, where the two sides run along different axes.
//
// A block copies a tile into shared memory row by row, as the source has it. Then it gathers the
// elements of each word of the destination from there, and converts them. A cell of the matrix is
// one element or a few, such as a pixel. Each side has its own width of word, and where its rows
// touch, a word may hold the end of one and the start of the next.
//
// The threads cover a patch of a side at a time: some whole rows, or a part of each of a few long
// ones. So each thread moves on by a fixed distance, down the rows or along its own.
#pragma once

#include "cuda/conversions.hpp"
#include "cuda/strided_map.hpp"

namespace stridepack::detail::gpu {

/// The source's bytes in a full tile.
inline constexpr uint32_t tile_bytes = 16384;
/// Shared memory has 32 banks of this width.
inline constexpr uint32_t bank_bytes = 4;

/// One side, and the axis along which its rows run.
struct TileSide {
  int64_t cells = 0;
  int64_t cell_stride_bytes = 0;
  int64_t row_stride_bytes = 0;
  Address step_bytes = 0;
  uint32_t shared_step_bytes = 0;
  uint32_t word_bytes = 0;
  uint32_t tile_cells = 0;
  uint32_t patch_cells = 0;
  uint32_t patch_rows = 0;
  uint32_t step_rows = 0;  ///< Those of a patch, or 0 if it moves along them.
  uint32_t tiles = 0;
  Divisor<uint32_t> by_patch_cells;
  Divisor<uint32_t> by_step;  ///< By the rows or the cells of a step.
  Divisor<uint32_t> by_tiles;
};

struct Tiling {
  Sides<Address> origins;
  Sides<TileSide> sides;
  uint32_t cell_elements = 1;
  Divisor<uint32_t> by_cell_elements;
  /// In shared memory, a pad after each 2^group_shift rows spreads a column over the banks.
  uint32_t group_shift = 0;
  uint32_t pad_bytes = 0;
  StridedMap<uint32_t, int64_t> matrices;  ///< All other axes.
};

template <class Conversion>
struct TileLaunch {
  Conversion convert;
  Tiling tiling;
};

template <class Conversion>
struct TileKernel {
  using Parameters = TileLaunch<Conversion>;
  static constexpr int phases = 2;
  static constexpr int resident_blocks = 5;
  static constexpr uint32_t shared_bytes = tile_bytes + tile_bytes / 8;

  template <class Machine>
  STRIDEPACK_PORTABLE static void run(const Parameters& p, int phase, uint32_t block,
                                      uint32_t thread, Machine& machine) {
    const Tiling& t = p.tiling;
    const uint32_t strip = t.sides.to.by_tiles.quotient(block);
    const uint32_t matrix = t.sides.from.by_tiles.quotient(strip);
    const Sides<Address> origins = t.matrices.locate<1>({matrix, 1}, t.origins).first;
    const Span from(t.sides.from, strip - matrix * t.sides.from.tiles);
    const Span to(t.sides.to, block - strip * t.sides.to.tiles);
    const Sides<uint32_t> bytes = p.convert.bytes();
    if (phase == 0) {
      const Column column(t, origins.from, from, to, bytes.from, thread);
      with_word<Conversion::least_bytes>(t.sides.from.word_bytes, [&]<class Word>(Word /*type*/) {
        load<Word>(t, column, bytes.from, machine);
      });
      return;
    }
    const Column column(t, origins.to, to, from, bytes.to, thread);
    if constexpr (Conversion::least_bytes == sizeof(Bits)) {
      with_word<sizeof(Bits)>(t.sides.to.word_bytes, [&]<class Word>(Word /*type*/) {
        store<sizeof(Word) / Conversion::least_bytes>(p, column, machine);
      });
    } else if (t.sides.to.word_bytes == bytes.to) {
      store<1>(p, column, machine);
    } else {
      store<Conversion::lanes>(p, column, machine);
    }
  }

 private:
  using Bits = typename Conversion::Bits;

  /// The cells of one tile along a side's axis.
  struct Span {
    STRIDEPACK_PORTABLE Span(const TileSide& whole, uint32_t tile)
        : side(whole), first(int64_t{tile} * whole.tile_cells) {
      count = tile + 1 < side.tiles ? side.tile_cells : static_cast<uint32_t>(side.cells - first);
    }

    const TileSide& side;
    int64_t first;
    uint32_t count;
  };

  /// An element of a patch, from its number in the order of one side.
  struct Spot {
    STRIDEPACK_PORTABLE Spot(const Tiling& t, const TileSide& side, uint32_t number) {
      const uint32_t cells = t.by_cell_elements.quotient(number);
      row = side.by_patch_cells.quotient(cells);
      cell = cells - row * side.patch_cells;
      element = number - cells * t.cell_elements;
    }

    uint32_t row;
    uint32_t cell;
    uint32_t element;
  };

  /// A thread's words on one side.
  struct Column {
    STRIDEPACK_PORTABLE Column(const Tiling& t, Address matrix, const Span& along,
                               const Span& across, uint32_t element_bytes, uint32_t thread)
        : number(thread * along.side.word_bytes >> highest_bit(element_bytes)),
          spot(t, along.side, number) {
      const TileSide& side = along.side;
      if (spot.row < side.patch_rows && spot.row < across.count && spot.cell < along.count) {
        const uint32_t left =
            side.step_rows != 0 ? across.count - spot.row : along.count - spot.cell;
        words = side.by_step.quotient(left - 1) + 1;
      }
      address = matrix + static_cast<Address>(across.first + spot.row) * side.row_stride_bytes +
                static_cast<Address>(along.first + spot.cell) * side.cell_stride_bytes +
                spot.element * element_bytes;
    }

    uint32_t number;  ///< Of its first element.
    Spot spot;
    uint32_t words = 0;
    Address address;
  };

  template <class Word, class Machine>
  STRIDEPACK_PORTABLE static void load(const Tiling& t, Column column, uint32_t element_bytes,
                                       Machine& machine) {
    constexpr uint32_t batch = std::min<uint32_t>(16, tile_bytes / block_threads / sizeof(Word));
    const Spot& spot = column.spot;
    uint32_t offset =
        ((spot.row * t.sides.from.tile_cells + spot.cell) * t.cell_elements + spot.element) *
        element_bytes;
    // Most batches are full, and those take half the instructions.
    STRIDEPACK_NO_UNROLL
    for (; column.words >= batch; column.words -= batch) {
      load_batch<Word, batch>(t, column, offset, batch, machine);
    }
    if (column.words != 0) load_batch<Word, batch - 1>(t, column, offset, column.words, machine);
  }

  template <class Word, uint32_t batch, class Machine>
  STRIDEPACK_PORTABLE static void load_batch(const Tiling& t, Column& column, uint32_t& offset,
                                             uint32_t count, Machine& machine) {
    // Pads are multiples of an element and of a bank, but not of every word.
    using Piece = WordOf<std::min<uint32_t>(sizeof(Word), std::max<uint32_t>(sizeof(Bits), 4))>;
    const TileSide& side = t.sides.from;
    Word values[batch] = {};
    STRIDEPACK_UNROLL
    for (uint32_t i = 0; i < batch; ++i, column.address += side.step_bytes) {
      if (i < count) values[i] = machine.template load<Word>(column.address);
    }
    STRIDEPACK_UNROLL
    for (uint32_t i = 0; i < batch && i < count; ++i) {
      const uint32_t padded = offset + (column.spot.row >> t.group_shift) * t.pad_bytes;
      STRIDEPACK_UNROLL
      for (uint32_t at = 0; at < sizeof(Word); at += sizeof(Piece)) {
        machine.store_shared(padded + at, static_cast<Piece>(values[i] >> 8 * at));
      }
      offset += side.shared_step_bytes;
      column.spot.row += side.step_rows;
    }
  }

  template <int lanes, class Machine>
  STRIDEPACK_PORTABLE static void store(const Parameters& p, Column column, Machine& machine) {
    const Tiling& t = p.tiling;
    const Sides<uint32_t> bytes = p.convert.bytes();
    const uint32_t cell_bytes = t.cell_elements * bytes.from;
    uint32_t offsets[lanes];
    STRIDEPACK_UNROLL
    for (int k = 0; k < lanes; ++k) {
      const Spot spot(t, t.sides.to, column.number + k);
      offsets[k] = (spot.cell * t.sides.from.tile_cells + spot.row) * cell_bytes +
                   spot.element * bytes.from + (spot.cell >> t.group_shift) * t.pad_bytes;
    }
    for (uint32_t i = 0; i < column.words; ++i, column.address += t.sides.to.step_bytes) {
      const uint32_t shift = i * t.sides.to.shared_step_bytes;
      Bits codes[lanes];
      with_element<Conversion>(bytes.from, [&]<class Element>(Element /*type*/) {
        STRIDEPACK_UNROLL
        for (int k = 0; k < lanes; ++k) {
          codes[k] = machine.template load_shared<Element>(offsets[k] + shift);
        }
      });
      p.convert(codes);
      with_element<Conversion>(bytes.to, [&]<class Element>(Element /*type*/) {
        machine.store(column.address, joined<Element, lanes>(codes));
      });
    }
  }
};

}  // namespace stridepack::detail::gpu
