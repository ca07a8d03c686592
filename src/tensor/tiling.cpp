#include "tensor/tiling.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/cache.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// How much of each side a tile takes in a row, where the sides differ in order. Set by transposing
/// casts of 64 MiB on a Zen 3.
constexpr int64_t tile_run_bytes = 1024;
constexpr int64_t max_tile_run_elements = 256;
/// With a mask, three orders may differ, and each element has an entry in two tables.
constexpr int64_t masked_run_elements = 32;
constexpr int64_t masked_element_bytes = 8;

}  // namespace

Tiling::Tiling(const Axes& axes, int listed_side, const std::byte* destination) : axes_(axes) {
  const int rank = static_cast<int>(axes.axes.size());
  std::fill_n(lengths_.begin(), rank, 1);
  const bool masked = axes.element_bits[mask_side] != 0;
  for (int side = 0; side < (masked ? 3 : 2); ++side) cover_lines(side, side == listed_side);

  const int64_t element_bytes =
      masked ? masked_element_bytes : divide_up(std::ranges::max(axes.element_bits), 8);
  const int64_t wanted = cached_piece_bytes / element_bytes;
  for (int axis = rank - 1; axis >= 0; --axis) lengthen(axis, wanted / elements_ * lengths_[axis]);
  align(destination);
  for (int axis = 0; axis < rank; ++axis) {
    counts_[axis] = divide_up(axes.axes[axis].length + early(axis), lengths_[axis]);
    count_ *= counts_[axis];
  }
}

void Tiling::cover_lines(int side, bool listed) {
  const int64_t element_bits = axes_.element_bits[side];
  const int64_t wanted = axes_.element_bits[mask_side] != 0
                             ? masked_run_elements
                             : std::min(8 * tile_run_bytes / element_bits, max_tile_run_elements);
  int64_t covered = 1;
  int64_t last_stride = 0;
  int64_t reach_bits = element_bits;
  while (covered < wanted) {
    // The next shortest stride, unless it leaves a gap of a cache line.
    int next = -1;
    int64_t stride = reach_bits + 8 * cache_line_bytes;
    for (int axis = 0; const Axis& candidate : axes_.axes) {
      const int64_t length = std::abs(candidate.strides_bits[side]);
      if (length > last_stride && length < stride && !(listed && candidate.listed)) {
        next = axis;
        stride = length;
      }
      ++axis;
    }
    if (next < 0) return;
    lengthen(next, divide_up(wanted, covered));
    covered *= lengths_[next];
    reach_bits += (lengths_[next] - 1) * stride;
    last_stride = stride;
  }
}

void Tiling::lengthen(int axis, int64_t wanted) {
  const int64_t length = std::clamp(wanted, lengths_[axis], axes_.axes[axis].length);
  elements_ = elements_ / lengths_[axis] * length;
  lengths_[axis] = length;
}

void Tiling::align(const std::byte* destination) {
  const int64_t element_bits = axes_.element_bits[destination_side];
  const auto first =
      reinterpret_cast<std::uintptr_t>(destination) * 8 + axes_.offsets_bits[destination_side];
  for (int axis = 0; const Axis& candidate : axes_.axes) {
    if (candidate.strides_bits[destination_side] == element_bits &&
        lengths_[axis] < candidate.length &&
        lengths_[axis] * element_bits % (8 * cache_line_bytes) == 0) {
      aligned_axis_ = axis;
      early_ = static_cast<int64_t>(first % (8 * cache_line_bytes)) / element_bits;
    }
    ++axis;
  }
}

void Tiling::locate(int64_t number, Tile& tile) const {
  tile.elements = 1;
  tile.kind = 0;
  for (int64_t axis = std::ssize(axes_.axes) - 1; axis >= 0; --axis) {
    const int64_t whole = axes_.axes[axis].length;
    const int64_t tiles = counts_[axis];
    const int64_t start = number % tiles * lengths_[axis] - early(axis);
    tile.starts[axis] = std::max<int64_t>(start, 0);
    tile.lengths[axis] = std::min(start + lengths_[axis], whole) - tile.starts[axis];
    tile.elements *= tile.lengths[axis];
    // No copy has 64 axes that are longer than 1.
    if (tile.lengths[axis] != lengths_[axis])
      tile.kind |= std::uint64_t{1} << (start < 0 ? 63 : axis);
    number /= tiles;
  }
}

std::vector<int64_t> Tiling::samples() const {
  std::vector<int64_t> numbers = {0};
  for (int64_t axis = 0; axis < std::ssize(axes_.axes); ++axis) {
    // Only the first and the last tile along an axis can be short.
    const int64_t tiles = counts_[axis];
    const bool ends_short = (axes_.axes[axis].length + early(axis)) % lengths_[axis] != 0;
    for (const int64_t outer : std::exchange(numbers, {})) {
      numbers.push_back(outer * tiles);
      if (early(axis) != 0) numbers.push_back(outer * tiles + 1);
      if (ends_short) numbers.push_back(outer * tiles + tiles - 1);
    }
  }
  return numbers;
}

int64_t Tiling::position(const Tile& tile, int64_t element) const {
  int64_t position = 0;
  int64_t inner = 1;
  for (int64_t axis = std::ssize(axes_.axes) - 1; axis >= 0; --axis) {
    position += (tile.starts[axis] + element % tile.lengths[axis]) * inner;
    element /= tile.lengths[axis];
    inner *= axes_.axes[axis].length;
  }
  return position;
}

}  // namespace stridepack::detail
