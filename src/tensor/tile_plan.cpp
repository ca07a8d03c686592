#include "tensor/tile_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/cache.hpp"
#include "base/wording.hpp"
#include "datatype/dtypes.hpp"
#include "tensor/shapes.hpp"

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
/// Rows that are written where they lie seldom need those tables.
constexpr int64_t flagged_element_bytes = 2;
/// Rows this long are read and written where they lie.
constexpr int64_t min_direct_row_bytes = 256;
/// Tiles of such rows stop in no buffer, so they can be long enough for their set-up not to count.
constexpr int64_t direct_tile_bytes = int64_t{256} << 10;

/// Set by casting every second of 8 million doubles on a Zen 5.
constexpr int64_t piece_elements = 256;

bool has_direct_rows(const Axes& axes, int side) {
  const Axis& row = axes.axes.back();
  const int64_t element_bits = axes.element_bits[side];
  return element_bits >= 8 && row.strides_bits[side] == element_bits &&
         row.length * element_bits >= 8 * min_direct_row_bytes &&
         axes.indexed_axis(side) != axes.rank() - 1;
}

int64_t stride_to_prefetch(const Axes& axes, const CopySpec& spec) {
  const auto& [length, strides] = axes.axes.back();
  const int64_t stride_bits = strides[source_side];
  const bool suits =
      !axes.has_mask() && spec.indexed.side < 0 && length >= 2 * piece_elements &&
      has_direct_rows(axes, destination_side) && axes.element_bits[source_side] >= 8 &&
      stride_bits > axes.element_bits[source_side] && stride_bits <= 4 * cache_line_bytes;
  const bool far = suits && axes.elements() >= streaming_bytes() / (stride_bits / 8);
  return far ? stride_bits / 8 : 0;
}

Tiling cache_tiling(const Axes& axes, const FormatCast& cast, bool in_place) {
  const auto run_elements = [](int64_t bytes) {
    return std::min(tile_run_bytes / bytes, max_tile_run_elements);
  };
  PerSide line_elements = {run_elements(cast.from_bytes()), run_elements(cast.to_bytes())};
  int64_t element_bytes = std::max(cast.from_bytes(), cast.to_bytes());
  if (axes.has_mask()) {
    line_elements.fill(masked_run_elements);
    if (axes.axes.back().strides_bits[mask_side] == 0) line_elements[mask_side] = 1;
    element_bytes =
        has_direct_rows(axes, destination_side) ? flagged_element_bytes : masked_element_bytes;
  }
  const bool direct = !in_place && !axes.has_mask() && has_direct_rows(axes, source_side) &&
                      has_direct_rows(axes, destination_side);
  const int64_t most = (direct ? direct_tile_bytes : cached_piece_bytes) / element_bytes;
  return {axes, line_elements, [most](const Lengths& lengths) { return volume(lengths) <= most; }};
}

/// Puts the edges of the tiles on the destination's cache lines, if that can be done.
void align_to_lines(Tiling& tiling, const Axes& axes, int64_t line_offset_bytes) {
  constexpr int64_t line_bits = 8 * cache_line_bytes;
  const int64_t element_bits = axes.element_bits[destination_side];
  const int64_t into_line =
      (8 * line_offset_bytes + axes.offsets_bits[destination_side] % line_bits) & (line_bits - 1);
  for (int axis = 0; axis < axes.rank(); ++axis) {
    const int64_t length = tiling.lengths()[axis];
    if (axes.axes[axis].strides_bits[destination_side] == element_bits &&
        length < axes.axes[axis].length && length * element_bits % line_bits == 0) {
      tiling.shift(axis, into_line / element_bits);
    }
  }
}

void plan_side(SidePlan& result, const TilePlan& plan, int side, const Lengths& lengths,
               bool reused) {
  const Axes& axes = plan.axes;
  const int64_t element_bits = axes.element_bits[side];
  result.outer_axes = axes.rank();
  if (element_bits < 8) return;
  const int first_inner_axis = axes.indexed_axis(side) + 1;
  for (; result.outer_axes > first_inner_axis; --result.outer_axes) {
    const int axis = result.outer_axes - 1;
    const int64_t row_bits = result.row_elements * element_bits;
    if (lengths[axis] != 1 && axes.axes[axis].strides_bits[side] != row_bits) break;
    result.row_elements *= lengths[axis];
  }
  const bool writes = side == destination_side;
  const Direction direction = writes ? Direction::unpack : Direction::pack;
  const int64_t row_bytes = result.row_elements * element_bits / 8;
  if (result.outer_axes == 0 || row_bytes >= min_direct_row_bytes) {
    result.direct = writes || (side == source_side && !plan.in_place);
  } else if (const BlockLoops nest(axes, side, &lengths, first_inner_axis);
             nest.repays_program(reused || plan.tiling.count() >= 8)) {
    result.program.emplace(nest, direction, writes && plan.stream != nullptr);
  }
  if (!result.direct && !result.program) result.move_rows = list_move(direction, true, row_bytes);
}

std::string side_text(const TilePlan& plan, int side) {
  const SidePlan& usual = plan.sides[0][side];
  if (plan.axes.element_bits[side] < 8) return "bits";
  if (usual.program) return usual.program->kernel_name();
  return fmt::format("{} of {} bytes", usual.direct ? "rows" : "listed blocks",
                     usual.row_elements * plan.axes.element_bits[side] / 8);
}

}  // namespace

// NOLINTNEXTLINE(modernize-pass-by-value): axes own no memory, so a move would copy them again
TilePlan::TilePlan(const Axes& sorted, const FormatCast& conversion, const CopySpec& spec,
                   bool large)
    : axes(sorted),
      cast(conversion),
      prefetched_stride_bytes(stride_to_prefetch(axes, spec)),
      tiling(prefetched_stride_bytes != 0
                 ? Tiling(axes, {},
                          [](const Lengths& lengths) { return volume(lengths) <= piece_elements; })
                 : cache_tiling(axes, cast, spec.in_place)),
      in_place(spec.in_place),
      // Lines that have just been read are not streamed.
      stream(large && !in_place ? streaming_run_copy() : nullptr) {
  const int64_t elements = axes.elements();
  const int64_t read_bytes = elements * axes.element_bits[source_side] / 8;
  const int64_t written_bytes = elements * axes.element_bits[destination_side] / 8;
  larger_side_bytes = std::max(read_bytes, written_bytes);
  if (tiling.count() > 1) align_to_lines(tiling, axes, spec.line_offset_bytes);
  sides.resize(tiling.kinds());
  for (int kind = 0; kind < tiling.kinds(); ++kind) {
    const Lengths lengths = tiling.lengths_of(kind);
    for (int side = 0; side < max_sides; ++side)
      plan_side(sides[kind][side], *this, side, lengths, spec.reused);
    const auto& [from, to, mask] = sides[kind];
    const int64_t row = axes.has_mask() ? 1 : std::min(from.row_elements, to.row_elements);
    table_entries = std::max(table_entries, volume(lengths) / row);
    if (axes.has_mask() || !from.direct || !to.direct) {
      buffered_elements = std::max(buffered_elements, volume(lengths));
    }
  }
  const SidePlan& read = sides[0][source_side];
  // Within the cache, the hardware keeps up with rows of a page.
  const bool short_rows = read.row_elements * cast.from_bytes() < 4096;
  prefetches = read_bytes + written_bytes >= prefetch_bytes && (large || short_rows);
  one_row =
      buffered_elements == 0 && tiling.count() == 1 && axes.rank() == 1 && spec.indexed.side < 0;
  repeats_one = std::ranges::all_of(
      axes.axes, [](const Axis& axis) { return axis.strides_bits[source_side] == 0; });
}

std::string TilePlan::describe() const {
  std::string text = fmt::format("{} of {}, read by {}", counted(tiling.count(), "tile"),
                                 shape_text({tiling.lengths().begin(), tiling.lengths().end()}),
                                 side_text(*this, source_side));
  if (axes.has_mask())
    text += fmt::format(", under a mask read by {}", side_text(*this, mask_side));
  if (!cast.keeps_bits()) {
    text += fmt::format(", cast from {} to {}", format_text(cast.from()), format_text(cast.to()));
  }
  return fmt::format("{}, and written by {}", text, side_text(*this, destination_side));
}

}  // namespace stridepack::detail
