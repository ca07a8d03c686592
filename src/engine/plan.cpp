#include "engine/plan.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "compiler/overlap.hpp"

namespace stridepack::detail {

PlannedItems plan_items(const Datatype& type, std::int64_t count) {
  const Footprint all = footprint(type, count);
  return {all, all.size == 0 ? nullptr : &Plan::of(type, count)};
}

Footprint repeated_footprint(const Node& node, std::int64_t count) {
  require_not_negative(count, "the count");
  if (count == 0 || node.summary.size == 0) return {};
  Footprint all{0, node.summary.data};
  std::int64_t last = 0;
  std::int64_t span = 0;
  std::int64_t& far_bound = node.extent < 0 ? all.data.low : all.data.high;
  if (__builtin_mul_overflow(count, node.summary.size, &all.size) ||
      __builtin_mul_overflow(count - 1, node.extent, &last) ||
      __builtin_add_overflow(far_bound, last, &far_bound) ||
      __builtin_sub_overflow(all.data.high, all.data.low, &span)) {
    fail(ErrorCode::overflow, "{} items of size {} and extent {} overflow 64 bits", count,
         node.summary.size, node.extent);
  }
  return all;
}

std::int64_t Plan::max_count(const Node& node) {
  const Interval data = node.summary.data;
  const std::int64_t by_size = INT64_MAX / node.summary.size;
  if (node.extent == 0) return by_size;
  // How far the last item may lie from the first before a bound or their difference overflows.
  const std::int64_t room = node.extent > 0 ? INT64_MAX - std::max(data.high, length(data))
                                            : INT64_MAX - std::max(~data.low, length(data));
  return std::min(by_size - 1, node.extent > 0 ? room / node.extent : -(room / node.extent)) + 1;
}

void Plan::decide_overlap(std::int64_t bytes) const {
  const Overlap overlap = find_overlap({program_, bytes});
  if (overlap.verdict == Overlap::Verdict::found) {
    fail(ErrorCode::overlap,
         "the destination overlaps itself: the byte at offset {} is in it twice", overlap.offset);
  }
  if (!overlap.ruled_out()) {
    fail(ErrorCode::limit,
         "the destination has too many blocks that interleave irregularly to rule out overlap");
  }
  // Of two threads' proofs either may stay: both are true.
  disjoint_bytes_.store(bytes, std::memory_order_relaxed);
}

}  // namespace stridepack::detail
