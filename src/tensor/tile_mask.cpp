#include "tensor/tile_mask.hpp"

#include <algorithm>

#include "kernels/copy/flags.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// Selected runs of this mean length are copied whole.
constexpr int64_t min_masked_run_elements = 16;

}  // namespace

TileMask::TileMask(TileSides& sides)
    : sides_(sides),
      port_(sides.copy.axes, mask_side, sides.copy.places[mask_side], Direction::pack, false) {}

void TileMask::reserve() {
  port_.enter(sides_.tile);
  port_.reserve();
  flags_.get(sides_.tiling.elements());
  selected_.reserve(sides_.tiling.elements());
}

bool TileMask::copy_selected(bool rows_are_direct) {
  const Tile& tile = sides_.tile;
  port_.enter(tile);
  std::byte* const buffer = flags_.get(sides_.tiling.elements());
  port_.move_tile(buffer);
  const std::span<const std::byte> flags(buffer, tile.elements);
  const auto [count, runs] = count_flags(flags);
  if (count == 0 || count == tile.elements) return count == 0;
  if (rows_are_direct && count >= runs * min_masked_run_elements) {
    copy_runs(flags);
  } else {
    copy_singly(flags, count);
  }
  return true;
}

void TileMask::copy_runs(std::span<const std::byte> flags) {
  Port& from = sides_.from;
  Port& to = sides_.to;
  const int outer_axes = std::max(from.outer_axes(), to.outer_axes());
  const int64_t row_elements = std::min(from.row_elements(), to.row_elements());
  const std::span<const int64_t> reads = from.offsets(outer_axes);
  const std::span<const int64_t> writes = to.offsets(outer_axes);
  for (int64_t row = 0; row < std::ssize(reads); ++row) {
    const auto row_flags = flags.subspan(row * row_elements, row_elements);
    for (int64_t end = 0, begin = 0; (begin = find_flag(row_flags, end, true)) < row_elements;) {
      end = find_flag(row_flags, begin, false);
      sides_.convert(to.at(writes[row] + begin * to.element_bytes()),
                     from.at(reads[row] + begin * from.element_bytes()), end - begin,
                     row * row_elements + begin);
    }
  }
}

void TileMask::copy_singly(std::span<const std::byte> flags, int64_t count) {
  selected_.resize(sides_.tiling.elements());
  const std::span selected = list_flags(flags, selected_.data());
  const auto move_selected = [&](Port& port, std::byte* buffer) {
    const std::span<int64_t> all = port.offsets(static_cast<int>(sides_.copy.axes.axes.size()));
    for (std::size_t i = 0; i < selected.size(); ++i) all[i] = all[selected[i]];
    port.move_elements(all.first(selected.size()), buffer);
  };
  std::byte* values = sides_.load(count, [&](auto out) { move_selected(sides_.from, out); });
  if (const auto& caster = sides_.copy.caster) {
    std::byte* const cast = sides_.converted();
    const int64_t done = (*caster)(cast, values, count);
    if (done != count) sides_.refuse(values + done * sides_.from.element_bytes(), selected[done]);
    values = cast;
  }
  sides_.store(values, count, [&](auto in) { move_selected(sides_.to, in); });
}

}  // namespace stridepack::detail
