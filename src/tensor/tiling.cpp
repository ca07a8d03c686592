#include "tensor/tiling.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/cache.hpp"

namespace stridepack::detail {

using std::int64_t;

int64_t volume(const Lengths& lengths) {
  return std::accumulate(lengths.begin(), lengths.end(), int64_t{1}, std::multiplies());
}

int64_t Tile::offset_bits(const Axes& axes, int side) const {
  int64_t offset = axes.offsets_bits[side];
  for (int axis = 0; axis < axes.rank(); ++axis) {
    if (axis != axes.indexed_axis(side))
      offset += starts[axis] * axes.axes[axis].strides_bits[side];
  }
  return offset;
}

Shape Tile::index_of(const Axes& axes, int64_t element) const {
  int64_t position = 0;
  int64_t inner = 1;
  for (int axis = axes.rank() - 1; axis >= 0; inner *= axes.axes[axis--].length) {
    position += (starts[axis] + element % lengths[axis]) * inner;
    element /= lengths[axis];
  }
  return axes.index_of(position);
}

Tiling::Tiling(const Axes& axes, const PerSide& line_elements,
               const std::function<bool(const Lengths&)>& fits) {
  for (const Axis& axis : axes.axes) {
    lengths_.push_back(axis.length);
    cuts_.push_back({axis.length, 0, 1, 0});
  }
  if (fits(lengths_)) return;
  std::ranges::fill(lengths_, 1);
  for (int side = 0; side < max_sides; ++side) cover_lines(axes, side, line_elements[side]);
  for (int axis = axes.rank() - 1; axis >= 0; --axis) grow(axis, fits);
  count_tiles();
}

Tiling::Tiling(const Shape& shape, const Shape& lengths) {
  for (const int64_t whole : shape) cuts_.push_back({whole, 0, 1, 0});
  for (const int64_t length : lengths) lengths_.push_back(length);
  count_tiles();
}

void Tiling::cover_lines(const Axes& axes, int side, int64_t wanted) {
  int64_t covered = 1;
  int64_t last_stride = 0;
  int64_t reach_bits = axes.element_bits[side];
  while (covered < wanted) {
    // The next shortest stride, unless it leaves a gap of a cache line.
    int next = -1;
    int64_t stride = reach_bits + 8 * cache_line_bytes;
    for (int axis = 0; axis < axes.rank(); ++axis) {
      const int64_t candidate = std::abs(axes.axes[axis].strides_bits[side]);
      if (candidate > last_stride && candidate < stride && axis != axes.indexed_axis(side)) {
        next = axis;
        stride = candidate;
      }
    }
    if (next < 0) return;
    lengths_[next] = std::clamp(divide_up(wanted, covered), lengths_[next], cuts_[next].whole);
    covered *= lengths_[next];
    reach_bits += (lengths_[next] - 1) * stride;
    last_stride = stride;
  }
}

/// In multiples of the length so far, which keeps the edges on cache lines.
void Tiling::grow(int axis, const std::function<bool(const Lengths&)>& fits) {
  const int64_t step = lengths_[axis];
  const int64_t whole = cuts_[axis].whole;
  const int64_t all = divide_up(whole, step);
  const auto length_of = [&](int64_t steps) { return steps == all ? whole : steps * step; };
  int64_t least = 1;
  for (int64_t most = all, steps = all; least < most; steps = most - (most - least) / 2) {
    lengths_[axis] = length_of(steps);
    if (fits(lengths_)) {
      least = steps;
    } else {
      most = steps - 1;
    }
  }
  lengths_[axis] = length_of(least);
}

void Tiling::shift(int axis, int64_t early) {
  cuts_[axis].early = early;
  count_tiles();
}

void Tiling::count_tiles() {
  count_ = kinds_ = 1;
  for (int axis = 0; Cut & cut : cuts_) {
    const int64_t length = lengths_[axis++];
    cut.tiles = divide_up(cut.whole + cut.early, length);
    cut.tail = (cut.whole + cut.early) % length;
    count_ *= cut.tiles;
    kinds_ *= cut.kinds();
  }
}

Lengths Tiling::lengths_of(int kind) const {
  Lengths lengths = lengths_;
  for (int axis = 0; axis < cuts_.size() && kind != 0; ++axis) {
    const Cut& cut = cuts_[axis];
    if (const int which = kind % cut.kinds(); which != 0) {
      lengths[axis] = which == 1 && cut.tail != 0 ? cut.tail : lengths[axis] - cut.early;
    }
    kind /= cut.kinds();
  }
  return lengths;
}

Tile Tiling::operator[](int64_t number) const {
  Tile tile;
  tile.starts = tile.lengths = lengths_;
  for (int axis = cuts_.size() - 1; axis >= 0; --axis) {
    const Cut& cut = cuts_[axis];
    tile.starts[axis] = 0;
    if (cut.tiles == 1) continue;
    const int64_t start = number % cut.tiles * lengths_[axis] - cut.early;
    tile.starts[axis] = std::max<int64_t>(start, 0);
    tile.lengths[axis] = std::min(lengths_[axis], cut.whole - start) + std::min<int64_t>(start, 0);
    const int which = start < 0 ? cut.kinds() - 1 : tile.lengths[axis] != lengths_[axis];
    tile.kind = tile.kind * cut.kinds() + which;
    number /= cut.tiles;
  }
  return tile;
}

}  // namespace stridepack::detail
