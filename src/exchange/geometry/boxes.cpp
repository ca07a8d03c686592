#include "exchange/geometry/boxes.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "base/fail.hpp"
#include "exchange/letter.hpp"

namespace stridepack::exchange {
namespace {

using detail::Interval;
using std::int64_t;

/// Positions along one axis that the source owns and the destination holds.
struct Run {
  int64_t from;
  int64_t to;
  int64_t length;
  bool ghost;
  /// It stands for this many runs of one length, which lie so far apart.
  int64_t count = 1;
  int64_t from_gap = 0;
  int64_t to_gap = 0;
};

/// The ghosts at the end of a row share a cache line with those at the start of the next. So where
/// one block fills both, they are moved in one pass.
void pair_ghosts(std::vector<Run>& runs) {
  if (runs.size() < 2) return;
  Run& low = runs.front();
  const Run& high = runs.back();
  if (!low.ghost || !high.ghost || low.length != high.length || low.count != 1 || high.count != 1 ||
      std::abs(high.from - low.from) < low.length) {
    return;
  }
  low.count = 2;
  low.from_gap = high.from - low.from;
  low.to_gap = high.to - low.to;
  runs.pop_back();
}

/// Ghosts that hold several whole images of a block are one run.
void add_run(std::vector<Run>& runs, const Run& run, int64_t period) {
  Run* const last = runs.empty() ? nullptr : &runs.back();
  if (last != nullptr && last->ghost && run.ghost && last->from == run.from &&
      last->length == run.length && last->to + last->count * period == run.to) {
    ++last->count;
    last->to_gap = period;
  } else {
    runs.push_back(run);
  }
}

std::vector<Run> intersect(const BlockAxis& from, const BlockAxis& to, int64_t period) {
  std::vector<Run> runs;
  const auto add = [&](Interval positions, bool ghost) {
    const Interval wanted{to.origin + positions.low, to.origin + positions.high};
    int64_t image = from.origin + from.inner.low;
    if (period != 0) image += ((wanted.low - image) / period - 1) * period;
    for (; image < wanted.high; image += period) {
      const int64_t low = std::max(image, wanted.low);
      const int64_t high = std::min(image + from.owned, wanted.high);
      if (low < high) {
        add_run(runs, {from.inner.low + (low - image), low - to.origin, high - low, ghost}, period);
      }
      if (period == 0) break;
    }
  };
  add({0, to.inner.low}, true);
  add(to.inner, false);
  add({to.inner.high, to.length}, true);
  pair_ghosts(runs);
  return runs;
}

struct TravelAxis {
  int64_t length;
  int64_t from_bits;
  int64_t to_bits;
};

/// Where the axis two places outside a row continues it at the sender, moves some of that axis next
/// to the row. Set by slab-to-pencil transposes on a Zen 5, where short rows halve the speed
/// through MPI.
void lengthen_rows(std::vector<TravelAxis>& axes, std::ptrdiff_t row) {
  constexpr int64_t longest_row_bits = int64_t{8} * (64 << 10);
  TravelAxis& outer = axes[row - 2];
  const int64_t row_bits = std::abs(outer.from_bits);
  if (row_bits == 0 || outer.from_bits != axes[row].length * axes[row].from_bits) return;
  int64_t rows = std::min(outer.length, longest_row_bits / row_bits);
  while (rows > 1 && outer.length % rows != 0) --rows;
  if (rows < 2) return;
  const TravelAxis inner{rows, outer.from_bits, outer.to_bits};
  outer = rows == outer.length
              ? TravelAxis{1, 0, 0}
              : TravelAxis{outer.length / rows, rows * outer.from_bits, rows * outer.to_bits};
  axes.insert(axes.begin() + row, inner);
}

/// The sender reads in the order of its memory, or where it repeats a cell, of the receiver's.
/// Where the receiver transposes, its fastest axis comes just outside the sender's, so that a short
/// part of the stream fills whole cache lines.
void put_in_travel_order(std::vector<TravelAxis>& axes) {
  std::ranges::sort(axes, {}, [](TravelAxis axis) {
    const int64_t bits = axis.from_bits != 0 ? axis.from_bits : axis.to_bits;
    return std::tuple(-std::abs(bits), axis.from_bits, axis.to_bits, axis.length);
  });
  for (auto end = axes.end(); end != axes.begin(); --end) {
    const auto fastest = std::ranges::min_element(
        axes.begin(), end, {}, [](TravelAxis axis) { return std::abs(axis.to_bits); });
    if (fastest + 1 == end) continue;
    const auto row = end - 1;
    std::rotate(fastest, fastest + 1, row);
    if (row - fastest > 1) lengthen_rows(axes, row - axes.begin());
    return;
  }
}

/// `box` has a run for each axis.
Intersection make_intersection(int peer, const Block& from, const Block& to,
                               const std::vector<Run>& box) {
  int64_t from_offset = from.header.first_bit;
  int64_t to_offset = to.header.first_bit;
  std::vector<TravelAxis> axes;
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    const Run& run = box[axis];
    const int64_t from_bits = from.axes[axis].stride_bits;
    const int64_t to_bits = to.axes[axis].stride_bits;
    from_offset += run.from * from_bits;
    to_offset += run.to * to_bits;
    if (run.count > 1) axes.push_back({run.count, run.from_gap * from_bits, run.to_gap * to_bits});
    if (run.length > 1) axes.push_back({run.length, from_bits, to_bits});
  }
  put_in_travel_order(axes);
  const auto column = [&](int64_t TravelAxis::* member) {
    Shape values(axes.size());
    std::ranges::transform(axes, values.begin(), member);
    return values;
  };
  const Shape shape = column(&TravelAxis::length);
  return {peer,
          Layout::in_bits(from.header.format, shape, column(&TravelAxis::from_bits), from_offset),
          Layout::in_bits(to.header.format, shape, column(&TravelAxis::to_bits), to_offset)};
}

/// Calls `visit` with each choice of one run for each axis.
template <class Visit>
void for_each_box(const std::vector<std::vector<Run>>& runs, int ghost_axes, std::vector<Run>& box,
                  const Visit& visit) {
  if (box.size() == runs.size()) return visit();
  for (const Run& run : runs[box.size()]) {
    if (run.ghost && ghost_axes == 0) continue;
    box.push_back(run);
    for_each_box(runs, ghost_axes - (run.ghost ? 1 : 0), box, visit);
    box.pop_back();
  }
}

void add_intersections(std::vector<Intersection>& intersections, int peer, const Block& from,
                       const Block& to, const Shape& periods) {
  if (from.empty() || to.empty()) return;
  std::vector<std::vector<Run>> runs;
  for (std::size_t axis = 0; axis < to.axes.size(); ++axis) {
    auto along = intersect(from.axes[axis], to.axes[axis], periods.empty() ? 0 : periods[axis]);
    if (along.empty()) return;
    runs.push_back(std::move(along));
  }
  std::vector<Run> box;
  for_each_box(runs, to.header.corners ? max_rank : 1, box, [&] {
    const auto stays = [](const Run& run) { return run.from == run.to; };
    if (&from == &to && std::ranges::all_of(box, stays)) return;
    intersections.push_back(make_intersection(peer, from, to, box));
  });
}

}  // namespace

Block Block::at(const Shape& origin, const Layout& layout) {
  Block block{{layout.format(), static_cast<std::uint8_t>(layout.offset_bits() & 7)}, {}};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    detail::checked_add(origin[axis], layout.shape()[axis]);
    block.axes.push_back({origin[axis], layout.shape()[axis], layout.strides_bits()[axis]});
  }
  return block;
}

std::string Block::encode() const {
  std::string letter;
  append(letter, header);
  for (const BlockAxis& axis : axes) append(letter, axis);
  return letter;
}

bool Block::empty() const { return std::ranges::count(axes, 0, &BlockAxis::length) != 0; }

std::vector<Block> decode_blocks(const std::vector<std::string>& encoded) {
  std::vector<Block> blocks;
  blocks.reserve(encoded.size());
  for (std::string_view letter : encoded) {
    Block& block = blocks.emplace_back(Block{take<Block::Header>(letter), {}});
    block.axes.resize(letter.size() / sizeof(BlockAxis));
    for (BlockAxis& axis : block.axes) axis = take<BlockAxis>(letter);
  }
  return blocks;
}

Intersections find_intersections(int rank, const std::vector<Block>& sources,
                                 const std::vector<Block>& destinations, const Shape& periods) {
  Intersections intersections;
  for (int peer = 0; peer < std::ssize(sources); ++peer) {
    add_intersections(intersections.sends, peer, sources[rank], destinations[peer], periods);
    add_intersections(intersections.receives, peer, sources[peer], destinations[rank], periods);
  }
  return intersections;
}

}  // namespace stridepack::exchange
