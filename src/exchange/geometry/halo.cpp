#include "exchange/geometry/halo.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "base/fail.hpp"
#include "base/wording.hpp"
#include "exchange/agreement.hpp"
#include "tensor/shapes.hpp"

namespace stridepack::exchange {
namespace {

using detail::fail;
using std::int64_t;
using Grid = std::vector<Dimension>;

/// The block's axes in the order of the grid's dimensions, and then the rest.
std::vector<BlockAxis> in_grid_order(const std::vector<BlockAxis>& axes,
                                     std::vector<std::optional<int>> chosen, int dimensions) {
  const int rank = static_cast<int>(axes.size());
  if (chosen.empty()) {
    for (int axis = 0; axis < std::min(rank, dimensions); ++axis) chosen.emplace_back(axis);
  }
  if (std::ssize(chosen) != dimensions) {
    fail(ErrorCode::invalid_argument,
         "the grid has {}, but the field names {}: name one, or none, for each",
         detail::counted(dimensions, "dimension"), detail::counted(chosen.size(), "axis", "axes"));
  }
  std::vector<BlockAxis> ordered(dimensions);
  std::vector<bool> taken(rank);
  for (int dimension = 0; dimension < dimensions; ++dimension) {
    if (!chosen[dimension]) continue;
    const int axis = detail::resolve_axis(*chosen[dimension], rank);
    if (taken[axis]) fail(ErrorCode::invalid_argument, "axis {} is named twice", axis);
    taken[axis] = true;
    ordered[dimension] = axes[axis];
  }
  for (int axis = 0; axis < rank; ++axis) {
    if (!taken[axis]) ordered.push_back(axes[axis]);
  }
  return ordered;
}

void set_ghosts(BlockAxis& axis, Width width, bool staggered, int dimension) {
  detail::require_not_negative(std::min(width.low, width.high), "a width");
  if (axis.length - width.low - (staggered ? 1 : 0) < width.high) {
    fail(ErrorCode::invalid_argument,
         "along dimension {} its length of {} has no room for {} and {}{}", dimension, axis.length,
         width.low, detail::counted(width.high, "ghost"),
         staggered ? " and a staggered point" : "");
  }
  axis.inner = {width.low, axis.length - width.high};
  axis.owned = length(axis.inner) - (staggered ? 1 : 0);
}

/// With its origin yet to be found.
Block block_of(const stridepack::Field& field, const Grid& grid, const HaloOptions& options) {
  const int dimensions = static_cast<int>(grid.size());
  const auto& [own_width, axes, staggered] = field.options;
  const std::vector<Width>& widths = (own_width ? *own_width : options.width).each;
  if (widths.size() != 1 && widths.size() != grid.size()) {
    fail(ErrorCode::invalid_argument, "the grid has {}, but there are {} widths",
         detail::counted(dimensions, "dimension"), widths.size());
  }
  for (const int dimension : staggered) {
    if (dimension >= 0 && dimension < dimensions) continue;
    fail(ErrorCode::invalid_argument, "the grid has no dimension {} to be staggered", dimension);
  }
  Block block = Block::at(Shape(field.view.rank()), field.view.layout());
  block.header.corners = options.corners;
  block.axes = in_grid_order(block.axes, axes, dimensions);
  for (int dimension = 0; dimension < dimensions; ++dimension) {
    if (!axes.empty() && !axes[dimension]) continue;
    set_ghosts(block.axes[dimension], widths[widths.size() == 1 ? 0 : dimension],
               std::ranges::count(staggered, dimension) != 0, dimension);
  }
  return block;
}

/// In its format, and in the axes that are not distributed.
void require_like_first(const std::vector<Block>& blocks, int rank, std::size_t dimensions) {
  const auto format = [&](int of) { return blocks[of].header.format; };
  if (format(rank) != format(0)) {
    fail(ErrorCode::mismatch, "rank {}'s {} is not stored as rank 0's {} is", rank,
         name(format(rank).dtype), name(format(0).dtype));
  }
  const auto rest = [&](int of) {
    Shape shape;
    for (const BlockAxis& axis : std::span(blocks[of].axes).subspan(dimensions)) {
      shape.push_back(axis.length);
    }
    return shape;
  };
  if (rest(rank) != rest(0)) {
    fail(ErrorCode::mismatch,
         "the axes that are not distributed have the shape {} on rank {}, but {} on rank 0",
         detail::shape_text(rest(rank)), rank, detail::shape_text(rest(0)));
  }
}

/// Lays the blocks end to end along a dimension, where neighbours are `step` ranks apart. Returns
/// its period, or 0.
int64_t line_up(std::vector<Block>& blocks, int dimension, Dimension along, int step) {
  Shape starts = {0};
  for (int place = 0; place < along.ranks; ++place) {
    starts.push_back(
        detail::checked_add(starts.back(), blocks[place * step].axes[dimension].owned));
  }
  for (int rank = 0; rank < std::ssize(blocks); ++rank) {
    BlockAxis& axis = blocks[rank].axes[dimension];
    const int place = rank / step % along.ranks;
    if (const int64_t owned = starts[place + 1] - starts[place]; axis.owned != owned) {
      fail(ErrorCode::mismatch,
           "ranks {} and {} lie at one place along dimension {}, but own {} and {} there",
           place * step, rank, dimension, owned, detail::counted(axis.owned, "cell"));
    }
    if (along.periodic && starts.back() == 0 && axis.length != 0) {
      fail(ErrorCode::invalid_argument, "dimension {} is periodic, but has only ghosts", dimension);
    }
    axis.origin = starts[place] - axis.inner.low;
    detail::checked_add(axis.origin, axis.length);
    // A staggered point at the wall has no other owner.
    if (!along.periodic && place == along.ranks - 1) axis.owned = length(axis.inner);
  }
  return along.periodic ? starts.back() : 0;
}

Intersections intersect_ghosts(std::vector<Block> blocks, int rank, const Grid& grid) {
  for (int each = 1; each < std::ssize(blocks); ++each)
    require_like_first(blocks, each, grid.size());
  Shape periods(blocks[rank].axes.size());
  int step = static_cast<int>(blocks.size());
  for (int dimension = 0; dimension < std::ssize(grid); ++dimension) {
    step /= grid[dimension].ranks;
    periods[dimension] = line_up(blocks, dimension, grid[dimension], step);
  }
  return find_intersections(rank, blocks, blocks, periods);
}

/// As `agree`, and an error names the field.
template <class Step>
void agree_on_field(Network& network, int field, const Step& step) {
  agree(network, [&] {
    try {
      step();
    } catch (const Error& error) {
      fail(error.code(), "in field {}, {}", field, error.what());
    }
  });
}

}  // namespace

ViewPlan plan_halo(Network& network, const Grid& grid, const std::vector<stridepack::Field>& fields,
                   const HaloOptions& options) {
  const std::string count = std::to_string(fields.size());
  const std::string first_count = network.all_gather(count).front();
  ViewPlan plan;
  agree(network, [&] {
    if (count != first_count) {
      fail(ErrorCode::mismatch, "it has {}, but rank 0 has {}",
           detail::counted(fields.size(), "field"), first_count);
    }
    std::vector<View> views;
    std::ranges::transform(fields, std::back_inserter(views), &stridepack::Field::view);
    plan = ViewPlan(views, views, true);
  });
  // One field at a time, so that only one block of each rank is held.
  for (int field = 0; field < std::ssize(fields); ++field) {
    std::string own;
    agree_on_field(network, field, [&] { own = block_of(fields[field], grid, options).encode(); });
    const std::vector<std::string> all = network.all_gather(own);
    agree_on_field(network, field, [&] {
      plan.add_intersections(field, intersect_ghosts(decode_blocks(all), network.rank(), grid));
    });
  }
  return plan;
}

}  // namespace stridepack::exchange
