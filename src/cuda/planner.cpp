#include "cuda/planner.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <optional>
#include <ranges>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"

namespace stridepack::detail::gpu {
namespace {

using Stride = int64_t Sides<int64_t>::*;
constexpr Stride source = &Sides<int64_t>::from;
constexpr Stride destination = &Sides<int64_t>::to;

constexpr int64_t max_grid_blocks = INT32_MAX;
/// Elements further apart than a sector of memory gain nothing from a tile.
constexpr int64_t max_tiled_stride_bytes = 32;
/// A smaller matrix would leave most of a block idle, and its words are near each other anyway.
constexpr int64_t min_tiled_cells = block_items / 4;

uint32_t widest_word(uint64_t alignment_bits) {
  return uint32_t{1} << std::countr_zero(alignment_bits | max_word_bytes);
}

uint32_t grid_blocks(int64_t items) {
  const int64_t blocks = items == 0 ? 1 : divide_up(items, block_items);
  if (blocks > max_grid_blocks) {
    fail(ErrorCode::limit, "{} words are too many for one launch", items);
  }
  return static_cast<uint32_t>(blocks);
}

int64_t positions(const std::vector<NestAxis>& axes) {
  int64_t product = 1;
  for (const NestAxis& axis : axes) product *= axis.length;
  return product;
}

uint64_t stride_bits(const std::vector<NestAxis>& axes, Stride side) {
  uint64_t bits = 0;
  for (const NestAxis& axis : axes) bits |= axis.stride_bytes.*side;
  return bits;
}

bool is_dense(const StrideNest& nest, Stride side) {
  int64_t bytes = nest.block_bytes;
  for (const NestAxis& axis : std::views::reverse(nest.axes)) {
    if (axis.stride_bytes.*side != bytes) return false;
    bytes *= axis.length;
  }
  return true;
}

bool is_narrow(const std::vector<NestAxis>& axes) {
  return positions(axes) <= INT32_MAX &&
         std::ranges::all_of(std::array{source, destination}, [&](Stride side) {
           uint64_t reach = 0;
           for (const NestAxis& axis : axes) {
             reach += std::abs(axis.stride_bytes.*side) * (axis.length - 1);
           }
           return reach <= INT32_MAX;
         });
}

template <class Map>
void fill_map(Map& map, const std::vector<NestAxis>& axes) {
  using Index = typename Map::Index;
  using Offset = typename Map::Offset;
  for (const auto& [length, stride] : std::views::reverse(axes)) {
    if (length == 1) continue;
    map.axes[map.rank++] = {Divisor<Index>(length),
                            static_cast<Index>(length),
                            {static_cast<Offset>(stride.from), static_cast<Offset>(stride.to)}};
  }
  map.rank = std::max(map.rank, 1);
}

/// Leaves only the outer positions that the range meets, so that a fragment far into a large
/// layout has small numbers. One block becomes a run that starts at an aligned destination.
void crop(StrideNest& nest, Range& range) {
  const auto skip = [&](Sides<int64_t> offsets, int64_t bytes) {
    nest.origins = {nest.origins.from + offsets.from, nest.origins.to + offsets.to};
    range = {range.begin - bytes, range.end - bytes};
  };
  for (; !nest.axes.empty(); nest.axes.erase(nest.axes.begin())) {
    auto& [length, stride] = nest.axes.front();
    const int64_t unit_bytes = positions(nest.axes) / length * nest.block_bytes;
    const int64_t first = range.begin / unit_bytes;
    skip({first * stride.from, first * stride.to}, first * unit_bytes);
    length = divide_up(range.end, unit_bytes);
    if (length > 1) return;
  }
  const int64_t start =
      range.begin - static_cast<int64_t>((nest.origins.to + range.begin) % max_word_bytes);
  skip({start, start}, start);
  nest.block_bytes = divide_up(range.end, max_word_bytes) * max_word_bytes;
}

/// Everything but the map. At most one side is not aligned to the word.
template <class Map>
WordLaunch<Map>& start_words(Launch& launch, Sides<Address> origins, uint32_t word_bytes,
                             Range range) {
  auto& p = launch.parameters.emplace<WordLaunch<Map>>();
  const auto back = static_cast<uint32_t>(origins.from % word_bytes);
  const auto ahead = static_cast<uint32_t>(-origins.to % word_bytes);
  p.origins = origins;
  p.word_origins = {origins.from - back, origins.to + ahead};
  p.word_bytes = word_bytes;
  p.skew = back + ahead;

  // A skewed word loads bytes from before it and after it, which must be in the range too.
  const int64_t first = (range.begin + back + word_bytes - 1) / word_bytes;
  const int64_t end = (range.end + back) / word_bytes - (p.skew != 0 ? 1 : 0);
  Range middle{range.end, range.end};
  if (first < end) {
    middle = {first * word_bytes + ahead, end * word_bytes + ahead};
    p.first_word = static_cast<typename Map::Index>(first);
    p.end_word = static_cast<typename Map::Index>(end);
  }
  p.head = range.begin;
  p.tail = middle.end;
  p.head_bytes = static_cast<uint32_t>(middle.begin - range.begin);
  p.single_bytes = p.head_bytes + static_cast<uint32_t>(range.end - middle.end);
  launch.blocks = grid_blocks(std::max<int64_t>(end - first, 0));
  return p;
}

Launch plan_words(StrideNest& nest, Range range) {
  uint64_t bits =
      nest.block_bytes | stride_bits(nest.axes, source) | stride_bits(nest.axes, destination);
  const bool skews_source = is_dense(nest, source);
  if (!skews_source) bits |= nest.origins.from;
  if (skews_source || !is_dense(nest, destination)) bits |= nest.origins.to;
  const uint32_t word_bytes = widest_word(bits);
  nest.axes.push_back({nest.block_bytes / word_bytes, {word_bytes, word_bytes}});

  Launch launch;
  if (is_narrow(nest.axes)) {
    fill_map(start_words<NarrowMap>(launch, nest.origins, word_bytes, range).map, nest.axes);
  } else {
    fill_map(start_words<WideMap>(launch, nest.origins, word_bytes, range).map, nest.axes);
  }
  return launch;
}

/// The axis along which a side moves least, if it moves at all.
auto finest_axis(std::vector<NestAxis>& axes, Stride side) {
  return std::ranges::min_element(axes, {}, [&](const NestAxis& axis) {
    return static_cast<uint64_t>(std::abs(axis.stride_bytes.*side)) - 1;
  });
}

/// Gives a tile its sides and its pitches. A warp's access to shared memory is served 128 bytes at
/// a time. Each line is padded by as many slots as it gives to one of those.
void shape_tile(TileLaunch& p) {
  const bool from_is_short = p.axes.from.cells < p.axes.to.cells;
  TileAxis& shorter = from_is_short ? p.axes.from : p.axes.to;
  TileAxis& longer = from_is_short ? p.axes.to : p.axes.from;
  const uint32_t lines = std::bit_ceil(static_cast<uint32_t>(std::min<int64_t>(shorter.cells, 32)));
  const uint32_t slots_at_once = 128 / std::max(p.word_bytes, uint32_t{4});
  shorter.tile_shift = std::countr_zero(lines);
  longer.tile_shift = std::countr_zero(block_items / lines);
  shorter.pitch_slots = block_items / lines + std::max(slots_at_once / lines, uint32_t{1});
  longer.pitch_slots = 1;
  for (int i = 0; i < batch; ++i) {
    p.axes.from.batch_cells[i] = tile_cell(p.axes.from, p.axes.to, i * block_threads);
    p.axes.to.batch_cells[i] = tile_cell(p.axes.to, p.axes.from, i * block_threads);
  }
}

/// For a whole nest. Empty unless it transposes single words.
std::optional<Launch> plan_tiles(StrideNest nest) {
  const auto along_source = finest_axis(nest.axes, source);
  const auto along_destination = finest_axis(nest.axes, destination);
  const NestAxis read = *along_source;
  const NestAxis written = *along_destination;
  if (std::abs(written.stride_bytes.from) <= std::abs(read.stride_bytes.from) ||
      std::abs(read.stride_bytes.from) > max_tiled_stride_bytes ||
      std::abs(written.stride_bytes.to) > max_tiled_stride_bytes) {
    return {};
  }
  *along_source = *along_destination = {};
  const uint64_t bits = nest.origins.from | nest.origins.to | stride_bits(nest.axes, source) |
                        stride_bits(nest.axes, destination) | read.stride_bytes.to |
                        written.stride_bytes.from;
  const uint32_t element_bytes =
      widest_word(bits | read.stride_bytes.from | written.stride_bytes.to | nest.block_bytes);
  const int64_t elements = read.length * written.length;
  if (element_bytes != nest.block_bytes || elements < min_tiled_cells) return {};

  int64_t lines = tile_word_bytes(element_bytes) / element_bytes;
  if (read.stride_bytes.from != element_bytes || written.stride_bytes.to != element_bytes ||
      bits % (lines * element_bytes) != 0 || (read.length | written.length) % lines != 0 ||
      elements < min_tiled_cells * lines * lines) {
    lines = 1;
  }

  Launch launch;
  auto& p = launch.parameters.emplace<TileLaunch>();
  p.origins = nest.origins;
  p.element_bytes = element_bytes;
  p.word_bytes = static_cast<uint32_t>(lines * element_bytes);
  const auto cells_of = [&](const NestAxis& axis, Stride own, Stride other) {
    TileAxis cells;
    cells.cells = axis.length / lines;
    cells.cell_stride_bytes = axis.stride_bytes.*own * lines;
    cells.cross_stride_bytes = axis.stride_bytes.*other * lines;
    cells.line_stride_bytes = axis.stride_bytes.*other;
    return cells;
  };
  p.axes = {cells_of(read, source, destination), cells_of(written, destination, source)};
  shape_tile(p);
  int64_t blocks = positions(nest.axes);
  for (TileAxis* axis : {&p.axes.from, &p.axes.to}) {
    const int64_t tiles = divide_up(axis->cells, int64_t{1} << axis->tile_shift);
    blocks *= tiles;
    axis->tiles = static_cast<uint32_t>(tiles);
    axis->tiles_divisor = Divisor<uint32_t>(tiles);
  }
  if (blocks > max_grid_blocks) return {};
  launch.blocks = static_cast<uint32_t>(blocks);
  fill_map(p.matrices, nest.axes);
  return launch;
}

template <class Map>
Launch cast_launch(const StrideNest& nest, const FloatCast& cast) {
  Launch launch;
  launch.blocks = grid_blocks(positions(nest.axes));
  auto& p = launch.parameters.emplace<CastLaunch<Map>>();
  p.origins = nest.origins;
  p.elements = static_cast<typename Map::Index>(positions(nest.axes));
  p.cast = cast;
  fill_map(p.map, nest.axes);
  return launch;
}

}  // namespace

Launch plan_strides(StrideNest nest, Range range) {
  crop(nest, range);
  if (nest.axes.size() > 1 && range.begin == 0 &&
      range.end == positions(nest.axes) * nest.block_bytes) {
    if (std::optional<Launch> tiles = plan_tiles(nest)) return *tiles;
  }
  return plan_words(nest, range);
}

Launch plan_program(const ProgramMap& map, Sides<Address> origins, uint64_t alignment_bits,
                    Range range) {
  Launch launch;
  alignment_bits |= map.direction == Direction::pack ? origins.from : origins.to;
  auto& p = start_words<ProgramMap>(launch, origins, widest_word(alignment_bits), range);
  p.map = map;
  p.map.word_shift = std::countr_zero(p.word_bytes);
  return launch;
}

Launch plan_cast(const StrideNest& nest, const FloatCast& cast) {
  if ((nest.origins.from | stride_bits(nest.axes, source)) % cast.from.bytes != 0 ||
      (nest.origins.to | stride_bits(nest.axes, destination)) % cast.to.bytes != 0) {
    fail(ErrorCode::invalid_argument, "a cast on a GPU needs elements aligned to their size");
  }
  return is_narrow(nest.axes) ? cast_launch<NarrowMap>(nest, cast)
                              : cast_launch<WideMap>(nest, cast);
}

}  // namespace stridepack::detail::gpu
