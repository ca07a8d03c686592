#include "cuda/tile_planner.hpp"

#include <cmath>
#include <cstdlib>
#include <numeric>

namespace stridepack::detail::gpu {
namespace {

/// Cells further apart than a sector of memory gain nothing from a tile.
constexpr int64_t max_tiled_stride_bytes = 32;
/// A smaller matrix would leave too much of a block idle: on an H100, 12 by 12 gains nothing.
constexpr int64_t min_tiled_cells = 256;
/// Within so many words of the stream, the first-level cache does as well as a tile.
constexpr int64_t cached_words = 1024;
/// A tile is a multiple of this many cells along an axis that it cuts, so it cuts no word.
constexpr uint32_t min_tile_cells = max_word_bytes;
constexpr uint32_t all_banks_bytes = warp_threads * bank_bytes;

/// The axis along which a side moves least, if it moves at all.
std::size_t finest_axis(const NestAxes& axes, Stride side) {
  const auto step = [&](const NestAxis& axis) {
    return static_cast<uint64_t>(std::abs(axis.stride_bytes.*side)) - 1;
  };
  return std::ranges::min_element(axes, {}, step) - axes.begin();
}

/// What is known of a side before its tiles are.
struct SidePlan {
  TileSide& side;
  uint64_t alignment_bits;  ///< Of its matrices.
  uint32_t element_bytes;
  uint32_t cell_elements;

  /// A short axis is not cut, so that words may run from row to row.
  void choose_word(int64_t rows, uint32_t short_cells) const {
    const uint64_t row_bytes = side.cells * cell_elements * element_bytes;
    if (side.cells <= short_cells) side.tile_cells = static_cast<uint32_t>(side.cells);
    const bool rows_touch =
        side.tile_cells != 0 && std::cmp_equal(side.row_stride_bytes, row_bytes);
    side.word_bytes =
        side.cell_stride_bytes != cell_elements * element_bytes
            ? element_bytes
            : widest_word(alignment_bits |
                          (rows_touch ? rows * row_bytes : side.row_stride_bytes | row_bytes));
  }

  [[nodiscard]] uint32_t lanes() const { return side.word_bytes / element_bytes; }
  [[nodiscard]] uint32_t row_elements() const { return side.tile_cells * cell_elements; }
  /// The fewest rows that are whole words.
  [[nodiscard]] uint32_t period_rows() const { return lanes() / std::gcd(lanes(), row_elements()); }

  /// `rows` is 0 unless they are a short axis.
  void cut(uint32_t most_cells, uint32_t rows) const {
    const uint32_t covered_cells = block_threads * lanes() / cell_elements;
    const bool steps_along = side.tile_cells == 0 && rows != 0 && most_cells >= 2 * covered_cells &&
                             covered_cells / rows >= warp_threads;
    if (side.tile_cells == 0) {
      side.tile_cells =
          std::bit_floor(steps_along ? most_cells : std::min(most_cells, covered_cells));
    }
    if (steps_along) {
      side.patch_cells = std::bit_floor(covered_cells / rows);
      side.patch_rows = rows;
      side.step_bytes = Address{side.patch_cells} * side.cell_stride_bytes;
    } else {
      side.patch_cells = side.tile_cells;
      side.patch_rows = covered_cells / side.tile_cells / period_rows() * period_rows();
      side.step_rows = side.patch_rows;
      side.step_bytes = Address{side.step_rows} * side.row_stride_bytes;
    }
    side.by_patch_cells = Divisor<uint32_t>(side.patch_cells);
    side.by_step = Divisor<uint32_t>(steps_along ? side.patch_cells : side.patch_rows);
  }
};

/// Neighbouring threads gather from neighbouring groups of rows, so those lie an odd number of
/// slots apart. A slot is the widest access to shared memory.
void lay_out_shared(Tiling& t, const SidePlan& from, const SidePlan& to, uint32_t slot_bytes) {
  const uint32_t row_bytes = from.row_elements() * from.element_bytes;
  const auto wide_rows = static_cast<uint32_t>(divide_up(all_banks_bytes, row_bytes));
  const uint32_t word_rows = to.period_rows() == 1 ? to.lanes() / t.cell_elements : 1;
  const uint32_t rows = std::bit_ceil(std::max({wide_rows, word_rows, from.period_rows()}));
  t.group_shift = std::countr_zero(rows);
  const auto slots = static_cast<uint32_t>(divide_up(int64_t{rows} * row_bytes, slot_bytes));
  t.pad_bytes = (slots | 1) * slot_bytes - rows * row_bytes;

  const uint32_t cell_bytes = t.cell_elements * from.element_bytes;
  TileSide& read = from.side;
  TileSide& written = to.side;
  read.shared_step_bytes =
      read.step_rows != 0 ? read.step_rows * row_bytes : read.patch_cells * cell_bytes;
  written.shared_step_bytes = written.step_rows != 0 ? written.step_rows * cell_bytes
                                                     : written.patch_cells * row_bytes +
                                                           written.patch_cells / rows * t.pad_bytes;
}

/// `nest` holds the matrices.
template <class Conversion>
bool tile(Launch& launch, const StrideNest& nest, Sides<NestAxis> along,
          const Conversion& convert) {
  auto& p = launch.parameters.emplace<TileLaunch<Conversion>>();
  Tiling& t = p.tiling;
  p.convert = convert;
  const Sides<uint32_t> bytes = convert.bytes();
  t.origins = nest.origins;
  t.cell_elements = static_cast<uint32_t>(nest.block_bytes / bytes.to);
  t.by_cell_elements = Divisor<uint32_t>(t.cell_elements);
  const auto start = [&](TileSide& side, const NestAxis& own, const NestAxis& other, Stride stride,
                         Address origin, uint32_t element_bytes) {
    side.cells = own.length;
    side.cell_stride_bytes = own.stride_bytes.*stride;
    side.row_stride_bytes = other.stride_bytes.*stride;
    return SidePlan{side, origin | stride_bits(nest.axes, stride), element_bytes, t.cell_elements};
  };
  const SidePlan from =
      start(t.sides.from, along.from, along.to, source, t.origins.from, bytes.from);
  const SidePlan to = start(t.sides.to, along.to, along.from, destination, t.origins.to, bytes.to);

  const uint32_t cells = tile_bytes / (t.cell_elements * bytes.from);
  const uint32_t square = std::bit_floor(static_cast<uint32_t>(std::sqrt(cells)));
  const uint32_t short_cells =
      std::min({2 * square, cells / min_tile_cells, block_threads / t.cell_elements});
  // Both axes may stay whole only if all of a matrix fits.
  const bool fits = along.from.length * along.to.length <= cells;
  const bool from_is_shorter = along.from.length < along.to.length;
  from.choose_word(along.to.length, fits || from_is_shorter ? short_cells : 0);
  to.choose_word(along.from.length, fits || !from_is_shorter ? short_cells : 0);
  if constexpr (requires { Conversion::lanes; }) {
    to.side.word_bytes = to.lanes() < Conversion::lanes ? bytes.to : bytes.to * Conversion::lanes;
  }
  const Sides<uint32_t> whole{from.side.tile_cells, to.side.tile_cells};
  from.cut(whole.to != 0 ? cells / whole.to : square, whole.to);
  to.cut(cells / from.side.tile_cells, whole.from);
  lay_out_shared(t, from, to, std::max<uint32_t>(sizeof(typename Conversion::Bits), bank_bytes));

  int64_t blocks = positions(nest.axes);
  for (TileSide* side : {&t.sides.from, &t.sides.to}) {
    const int64_t tiles = divide_up(side->cells, side->tile_cells);
    blocks *= tiles;
    side->tiles = static_cast<uint32_t>(tiles);
    side->by_tiles = Divisor<uint32_t>(tiles);
  }
  if (blocks > max_grid_blocks) return false;
  launch.blocks = static_cast<uint32_t>(blocks);
  fill_map(t.matrices, nest.axes);
  return true;
}

}  // namespace

bool plan_tiles(Launch& launch, const StrideNest& nest, const FloatCast* cast) {
  if (nest.axes.size() < 2) return false;
  const Sides<std::size_t> finest{finest_axis(nest.axes, source),
                                  finest_axis(nest.axes, destination)};
  const Sides<NestAxis> along{nest.axes[finest.from], nest.axes[finest.to]};
  const uint32_t element_bytes =
      cast != nullptr
          ? cast->to.bytes
          : widest_word(nest.origins.from | nest.origins.to | stride_bits(nest.axes, source) |
                        stride_bits(nest.axes, destination) | nest.block_bytes);
  int64_t spanned = 1;
  for (const NestAxis& axis : nest.axes | std::views::drop(std::min(finest.from, finest.to))) {
    spanned *= axis.length;
  }
  const int64_t read_stride = std::abs(along.from.stride_bytes.from);
  if (std::abs(along.to.stride_bytes.from) <= read_stride ||
      std::max(read_stride, std::abs(along.to.stride_bytes.to)) > max_tiled_stride_bytes ||
      nest.block_bytes / element_bytes > block_threads / min_tile_cells ||
      along.from.length * along.to.length < min_tiled_cells || spanned < cached_words) {
    return false;
  }
  StrideNest matrices = nest;
  matrices.axes[finest.from] = matrices.axes[finest.to] = {};
  const auto tile_with = [&](const auto& convert) {
    return tile(launch, matrices, along, convert);
  };
  if (cast != nullptr) return with_real_cast(*cast, tile_with);
  bool planned = false;
  with_word(element_bytes,
            [&]<class Word>(Word /*type*/) { planned = tile_with(Verbatim<Word>()); });
  return planned;
}

}  // namespace stridepack::detail::gpu
