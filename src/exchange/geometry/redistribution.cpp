#include "exchange/geometry/redistribution.hpp"

#include <algorithm>
#include <string>

#include "base/fail.hpp"
#include "base/wording.hpp"
#include "exchange/agreement.hpp"
#include "files/coverage.hpp"
#include "tensor/shapes.hpp"

namespace stridepack::exchange {
namespace {

using detail::fail;
using detail::shape_text;

/// Nothing about an empty view matters.
Block placed_block(const View& view, const Shape& origin, const char* role) {
  if (view.elements() == 0) return {{}, {{.length = 0}}};
  if (std::ssize(origin) != view.rank()) {
    fail(ErrorCode::invalid_argument, "{} has the shape {}, but its origin is {}", role,
         shape_text(view.shape()), shape_text(origin));
  }
  return Block::at(origin, view.layout());
}

void require_same_axes(const std::vector<Block>& sources, const std::vector<Block>& destinations) {
  const Block* first = nullptr;
  for (const auto* blocks : {&sources, &destinations}) {
    for (const Block& block : *blocks) {
      if (block.empty()) continue;
      if (first == nullptr) first = &block;
      if (block.axes.size() == first->axes.size()) continue;
      fail(ErrorCode::mismatch, "the {} of rank {} has {}, but an earlier view has {}",
           blocks == &sources ? "source" : "destination", &block - blocks->data(),
           detail::counted(block.axes.size(), "axis", "axes"), first->axes.size());
    }
  }
}

void require_one_source_for_each_cell(const Block& wanted, const std::vector<Block>& sources) {
  if (wanted.empty()) return;
  std::vector<detail::WrittenPart> parts;
  detail::WrittenPart part;
  for (; part.rank < std::ssize(sources); ++part.rank) {
    const Block& source = sources[part.rank];
    if (source.empty()) continue;
    part.axes.clear();
    for (const BlockAxis& own : wanted.axes) {
      const BlockAxis& had = source.axes[part.axes.size()];
      const std::int64_t low = std::max(own.origin, had.origin);
      const std::int64_t high = std::min(own.origin + own.length, had.origin + had.length);
      if (low >= high) break;
      part.axes.push_back({low - own.origin, 1, high - low});
    }
    if (part.axes.size() == wanted.axes.size()) parts.push_back(part);
  }
  Shape shape(wanted.axes.size());
  std::ranges::transform(wanted.axes, shape.begin(), &BlockAxis::length);
  std::optional found = detail::find_miswritten(shape, std::move(parts));
  if (!found) return;
  auto& [cell, ranks] = *found;
  for (std::size_t axis = 0; axis < cell.size(); ++axis) cell[axis] += wanted.axes[axis].origin;
  if (ranks.empty()) {
    fail(ErrorCode::out_of_bounds, "it wants the cell {}, which no rank has", shape_text(cell));
  }
  fail(ErrorCode::overlap, "it wants the cell {}, which ranks {} and {} both have",
       shape_text(cell), ranks[0], ranks[1]);
}

}  // namespace

ViewPlan plan_redistribution(Network& network, const View& from, const Shape& from_origin,
                             const View& to, const Shape& to_origin, Overflow overflow) {
  ViewPlan plan;
  std::string had;
  std::string wanted;
  agree(network, [&] {
    plan = ViewPlan({from}, {to}, false);
    had = placed_block(from, from_origin, "the source").encode();
    wanted = placed_block(to, to_origin, "the destination").encode();
  });
  const std::vector<std::string> all_had = network.all_gather(had);
  const std::vector<std::string> all_wanted = network.all_gather(wanted);
  agree(network, [&] {
    const std::vector<Block> sources = decode_blocks(all_had);
    const std::vector<Block> destinations = decode_blocks(all_wanted);
    require_same_axes(sources, destinations);
    require_one_source_for_each_cell(destinations[network.rank()], sources);
    plan.add_intersections(0, find_intersections(network.rank(), sources, destinations), overflow);
  });
  return plan;
}

}  // namespace stridepack::exchange
