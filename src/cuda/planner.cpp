#include "cuda/planner.hpp"

#include <array>
#include <cstdlib>
#include <numeric>

#include "base/fail.hpp"
#include "cuda/tile_planner.hpp"

namespace stridepack::detail::gpu {
namespace {

/// Batches along an axis are good enough if they are this full, and an inner axis is then
/// preferred.
constexpr double full_enough = 0.9;

uint32_t grid_blocks(uint64_t threads) {
  const int64_t blocks = threads == 0 ? 1 : divide_up(static_cast<int64_t>(threads), block_threads);
  if (blocks > max_grid_blocks) {
    fail(ErrorCode::limit, "{} threads are too many for one launch", threads);
  }
  return static_cast<uint32_t>(blocks);
}

bool is_dense(const StrideNest& nest, Stride side) {
  int64_t bytes = nest.block_bytes;
  for (const NestAxis& axis : std::views::reverse(nest.axes)) {
    if (axis.stride_bytes.*side != bytes) return false;
    bytes *= axis.length;
  }
  return true;
}

bool is_aligned(const StrideNest& nest, Sides<int64_t> bytes) {
  return (nest.origins.from | stride_bits(nest.axes, source)) % bytes.from == 0 &&
         (nest.origins.to | stride_bits(nest.axes, destination)) % bytes.to == 0;
}

bool is_narrow(const NestAxes& axes) {
  return positions(axes) <= INT32_MAX &&
         std::ranges::all_of(std::array{source, destination}, [&](Stride side) {
           uint64_t reach = 0;
           for (const NestAxis& axis : axes) {
             reach += std::abs(axis.stride_bytes.*side) * (axis.length - 1);
           }
           return reach <= INT32_MAX;
         });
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

/// Fills in the map and the batches of a kernel, whose words are the positions of `axes`. Only the
/// outermost axis can take the batches of a part of them. An axis is judged by how full its batches
/// are, and by how much of a warp moves neighbouring words.
template <class Parameters>
void spread(Launch& launch, Parameters& p, const NestAxes& axes, Range words, int batch) {
  const int64_t all = positions(axes);
  const bool whole = words.end - words.begin == all;
  double best = 0;
  int64_t inner = 1;
  for (const auto& [length, stride] : std::views::reverse(axes)) {
    const int64_t run_words = inner * length;
    if (whole || run_words == all) {
      // A block takes one step, in whole warps if the axis is long enough.
      const int64_t warp_units = warp_threads / std::gcd(inner, warp_threads);
      int64_t units = std::min(divide_up(block_threads, inner), divide_up(length, batch));
      if (units * batch * warp_units <= length || units > warp_units) {
        units = divide_up(units, warp_units) * warp_units;
      }
      const int64_t step = units * inner;
      const int64_t groups = length / units / batch;
      const int64_t thread_units =
          groups * units + std::min(units, length - groups * units * batch);
      const double merit = static_cast<double>(length) / static_cast<double>(thread_units) / batch *
                           std::min(1.0, static_cast<double>(step) / warp_threads);
      if (merit > best) {
        best = merit;
        p.batches = {words.begin, all / run_words, whole ? run_words : words.end - words.begin,
                     step, batch};
        p.map.step_bytes = {static_cast<Address>(units) * stride.from,
                            static_cast<Address>(units) * stride.to};
      }
      if (merit >= full_enough) break;
    }
    inner = run_words;
  }
  fill_map(p.map, axes);
  launch.blocks = grid_blocks(p.batches.threads());
}

/// Fills in the skew and the single bytes, and returns the words between those, which may be none.
/// At most one side is not aligned to the word.
template <class Map>
Range align(WordLaunch<Map>& p, Sides<Address> origins, uint32_t word_bytes, Range range) {
  const auto back = static_cast<uint32_t>(origins.from % word_bytes);
  const auto ahead = static_cast<uint32_t>(-origins.to % word_bytes);
  p.origins = origins;
  p.word_origins = {origins.from - back, origins.to + ahead};
  p.word_bytes = word_bytes;
  p.skew = back + ahead;

  // A skewed word loads bytes from before it and after it, which must be in the range too.
  Range words{(range.begin + back + word_bytes - 1) / word_bytes,
              (range.end + back) / word_bytes - (p.skew != 0 ? 1 : 0)};
  Range middle{range.end, range.end};
  if (words.begin < words.end) {
    middle = {words.begin * word_bytes + ahead, words.end * word_bytes + ahead};
  } else {
    words = {};
  }
  p.head = range.begin;
  p.tail = middle.end;
  p.head_bytes = static_cast<uint32_t>(middle.begin - range.begin);
  p.single_bytes = p.head_bytes + static_cast<uint32_t>(range.end - middle.end);
  return words;
}

/// Calls `visit` with a null pointer to the narrower map that holds the axes.
template <class Visit>
void with_map(const NestAxes& axes, const Visit& visit) {
  if (is_narrow(axes)) return visit(static_cast<StridedMap<uint32_t>*>(nullptr));
  visit(static_cast<StridedMap<uint64_t>*>(nullptr));
}

void plan_words(Launch& launch, StrideNest& nest, Range range) {
  uint64_t bits =
      nest.block_bytes | stride_bits(nest.axes, source) | stride_bits(nest.axes, destination);
  const bool skews_source = is_dense(nest, source);
  if (!skews_source) bits |= nest.origins.from;
  if (skews_source || !is_dense(nest, destination)) bits |= nest.origins.to;
  const uint32_t word_bytes = widest_word(bits);
  nest.axes.push_back({nest.block_bytes / word_bytes, {word_bytes, word_bytes}});
  with_map(nest.axes, [&]<class Map>(Map* /*type*/) {
    auto& p = launch.parameters.emplace<WordLaunch<Map>>();
    spread(launch, p, nest.axes, align(p, nest.origins, word_bytes, range), Map::batch(word_bytes));
  });
}

/// Makes words of `lanes` elements the nest's positions, if both sides allow it.
bool join_lanes(StrideNest& nest, Sides<int64_t> bytes, int lanes) {
  const NestAxis row = nest.axes.back();
  if (row.stride_bytes.from != bytes.from || row.stride_bytes.to != bytes.to ||
      row.length % lanes != 0) {
    return false;
  }
  const Sides<int64_t> word_bytes{bytes.from * lanes, bytes.to * lanes};
  nest.axes.back() = {row.length / lanes, word_bytes};
  if (is_aligned(nest, word_bytes)) return true;
  nest.axes.back() = row;
  return false;
}

}  // namespace

Launch plan_strides(StrideNest nest, Range range) {
  crop(nest, range);
  Launch launch;
  const bool whole = range.begin == 0 && range.end == positions(nest.axes) * nest.block_bytes;
  if (!whole || !plan_tiles(launch, nest)) plan_words(launch, nest, range);
  return launch;
}

template <class Index>
Launch plan_program(const ProgramTables<Index>& program, uint32_t word_bytes, Direction direction,
                    Sides<Address> origins, Range range, int64_t device_threads) {
  word_bytes = widest_word(word_bytes | (direction == Direction::pack ? origins.from : origins.to));
  Launch launch;
  const auto plan = [&]<class Map>(const Map& map) {
    auto& p = launch.parameters.emplace<WordLaunch<Map>>();
    p.map = map;
    const Range words = align(p, origins, word_bytes, range);
    p.batches = {words.begin, 1, words.end - words.begin, Map::step_words, Map::batch(word_bytes)};
    launch.blocks = grid_blocks(p.batches.threads());
  };
  if constexpr (sizeof(Index) == 4) {
    if (range.end - range.begin <= device_threads * word_bytes) {
      plan(ProgramMap<Index, false>{program, word_bytes, direction});
      return launch;
    }
  }
  plan(ProgramMap<Index>{program, word_bytes, direction});
  return launch;
}

template Launch plan_program(const ProgramTables<uint32_t>&, uint32_t, Direction, Sides<Address>,
                             Range, int64_t);
template Launch plan_program(const ProgramTables<uint64_t>&, uint32_t, Direction, Sides<Address>,
                             Range, int64_t);

Launch plan_cast(StrideNest nest, const FloatCast& cast) {
  const Sides<int64_t> bytes{cast.from.bytes, cast.to.bytes};
  if (!is_aligned(nest, bytes)) {
    fail(ErrorCode::invalid_argument, "a cast on a GPU needs elements aligned to their size");
  }
  Launch launch;
  if (plan_tiles(launch, nest, &cast)) return launch;
  with_real_cast(cast, [&]<class Cast>(const Cast& real_cast) {
    const int lanes = join_lanes(nest, bytes, Cast::lanes) ? Cast::lanes : 1;
    with_map(nest.axes, [&]<class Map>(Map* /*type*/) {
      auto& p = launch.parameters.emplace<CastLaunch<Cast, Map>>();
      p.origins = nest.origins;
      p.lanes = lanes;
      p.cast = real_cast;
      spread(launch, p, nest.axes, {0, positions(nest.axes)}, p.thread_elements / lanes);
    });
  });
  return launch;
}

}  // namespace stridepack::detail::gpu
