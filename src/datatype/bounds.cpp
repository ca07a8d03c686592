#include "datatype/bounds.hpp"

#include <algorithm>
#include <variant>

#include "base/fail.hpp"
#include "datatype/predefined.hpp"

namespace stridepack::detail {
namespace {

bool is_empty(const Summary& summary) { return summary.size == 0 && !summary.markers; }

/// The summary of `count` copies whose displacements range over `reach`, both ends included.
Summary spread(Summary summary, std::int64_t count, Interval reach) {
  const auto widen = [&](Interval& bounds) {
    bounds = {checked_add(bounds.low, reach.low), checked_add(bounds.high, reach.high)};
  };
  if (summary.size != 0) widen(summary.data);
  if (summary.markers) widen(*summary.markers);
  summary.size = checked_multiply(summary.size, count);
  summary.external_size *= count;
  summary.elements *= count;
  return summary;
}

Summary shifted(const Summary& summary, std::int64_t bytes) {
  return spread(summary, 1, {bytes, bytes});
}

Summary repeated(Summary summary, std::int64_t count, std::int64_t stride_bytes) {
  if (count == 0 || is_empty(summary)) return {};
  const std::int64_t last = checked_multiply(count - 1, stride_bytes);
  return spread(summary, count, hull({0, 0}, {last, last}));
}

void append(Summary& whole, const Summary& part) {
  if (whole.size == 0) {
    whole.data = part.data;
    whole.only_basic = part.only_basic;
  } else if (part.size != 0) {
    whole.data = hull(whole.data, part.data);
    if (whole.only_basic != part.only_basic) whole.only_basic.reset();
  }
  if (part.markers) {
    whole.markers = whole.markers ? hull(*whole.markers, *part.markers) : *part.markers;
  }
  whole.size = checked_add(whole.size, part.size);
  whole.external_size += part.external_size;
  whole.elements += part.elements;
  whole.alignment = std::max(whole.alignment, part.alignment);
}

Summary summarise(Basic basic) {
  const BasicFacts& type = facts(basic);
  return {type.size, type.external_size, 1, type.alignment, {0, type.size}, std::nullopt, basic};
}

Summary summarise(const Nest& nest) {
  Summary summary = nest.type.node().summary;
  for (const Level& level : nest.levels) {
    const Summary item = shifted(summary, level.displacement_bytes);
    summary = {};
    if (level.count != 0) {
      summary = repeated(repeated(item, level.blocklen, level.step_bytes), level.count,
                         level.stride_bytes);
    }
    if (level.tail != 0) {
      append(summary, shifted(repeated(item, level.tail, level.step_bytes),
                              checked_multiply(level.count, level.stride_bytes)));
    }
  }
  return summary;
}

/// The blocks from `first` to before `last`, which are one, or all and of one type.
Summary summarise_blocks(const Blocks& blocks, std::int64_t first, std::int64_t last) {
  const Node& type = blocks.type(first).node();
  if (is_empty(type.summary)) return {};
  std::int64_t items = 0;
  Interval reach{INT64_MAX, INT64_MIN};
  const auto add = [&](std::int64_t displacement, std::int64_t blocklen, std::int64_t times) {
    if (blocklen == 0) return;
    const std::int64_t start = checked_multiply(displacement, blocks.bytes_per_displacement);
    const std::int64_t end = checked_add(start, checked_multiply(blocklen - 1, type.extent));
    reach = hull(reach, {std::min(start, end), std::max(start, end)});
    items = checked_add(items, checked_multiply(blocklen, times));
  };
  if (last - first > 1 && blocks.same_blocklens()) {
    const auto [least, greatest] = blocks.displacements->minmax();
    add(least, blocks.blocklen(0), 1);
    add(greatest, blocks.blocklen(0), blocks.count() - 1);
  } else {
    for (std::int64_t block = first; block < last; ++block) {
      add((*blocks.displacements)[block], blocks.blocklen(block), 1);
    }
  }
  return items == 0 ? Summary{} : spread(type.summary, items, reach);
}

Summary summarise(const Blocks& blocks) {
  if (blocks.types.size() == 1) return summarise_blocks(blocks, 0, blocks.count());
  Summary summary;
  for (std::int64_t block = 0; block < blocks.count(); ++block) {
    append(summary, summarise_blocks(blocks, block, block + 1));
  }
  return summary;
}

}  // namespace

void set_bounds(Node& node, const std::optional<Interval>& markers) {
  Summary& summary = node.summary;
  summary = std::visit([](const auto& shape) { return summarise(shape); }, node.shape);
  if (markers) summary.markers = markers;

  const std::int64_t true_extent = checked_subtract(summary.data.high, summary.data.low);
  const std::int64_t padding = -true_extent & (summary.alignment - 1);
  const Interval bounds = summary.markers
                              ? *summary.markers
                              : Interval{summary.data.low, checked_add(summary.data.high, padding)};
  node.lb = bounds.low;
  node.extent = checked_subtract(bounds.high, bounds.low);
}

}  // namespace stridepack::detail
