#include <algorithm>
#include <cstdlib>
#include <vector>

#include "kernels/shuffle.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

int64_t divide_up(int64_t amount, int64_t by) { return amount <= 0 ? 0 : (amount - 1) / by + 1; }

/// Whether the units, one after the other, leave only gaps that may be read.
bool has_short_gaps(std::span<const int64_t> sources, int64_t stride_bytes) {
  std::vector<int64_t> sorted(sources.begin(), sources.end());
  std::ranges::sort(sorted);
  const auto too_far = [](int64_t a, int64_t b) { return b - a - 1 > max_gap_bytes; };
  return std::ranges::adjacent_find(sorted, too_far) == sorted.end() &&
         !too_far(sorted.back() - sorted.front(), std::abs(stride_bytes));
}

std::optional<ShufflePlan> plan_group(std::span<const int64_t> sources, int64_t stride_bytes,
                                      int64_t units) {
  const int64_t unit_bytes = std::ssize(sources);
  const auto source = [&](int64_t at) {
    return at / unit_bytes * stride_bytes + sources[at % unit_bytes];
  };
  const auto [lowest, highest] = std::ranges::minmax(sources);
  const int64_t last_unit = (units - 1) * stride_bytes;
  ShufflePlan plan;
  plan.units = units;
  plan.from_stride = units * stride_bytes;
  plan.to_stride = units * unit_bytes;

  for (int64_t begin = 0, end = 0; begin < plan.to_stride; begin = end) {
    if (plan.steps == max_shuffle_steps) return std::nullopt;
    int64_t low = source(begin);
    int64_t high = low;
    for (; end < std::min(plan.to_stride, begin + window_bytes); ++end) {
      if (std::max(high, source(end)) - std::min(low, source(end)) >= window_bytes) break;
      low = std::min(low, source(end));
      high = std::max(high, source(end));
    }
    // The unused part of a window lies towards the units to come.
    const int64_t window = stride_bytes > 0 ? low : high + 1 - window_bytes;
    ShuffleStep& step = plan.step[plan.steps++];
    step.from_offset = window;
    step.to_offset = begin;
    for (int64_t at = begin; at < end; ++at) {
      step.indices[at - begin] = static_cast<std::uint8_t>(source(at) - window);
    }
    const int64_t overread = stride_bytes > 0 ? window + window_bytes - 1 - (last_unit + highest)
                                              : last_unit + lowest - window;
    plan.spare_units = std::max({plan.spare_units, divide_up(overread, std::abs(stride_bytes)),
                                 divide_up(begin + window_bytes - plan.to_stride, unit_bytes)});
  }
  return plan;
}

}  // namespace

std::optional<ShufflePlan> plan_shuffle(std::span<const int64_t> sources, int64_t stride_bytes) {
  if (stride_bytes == 0 || !has_short_gaps(sources, stride_bytes)) return std::nullopt;
  std::optional<ShufflePlan> best;
  for (int64_t units = 1; units <= window_bytes; ++units) {
    const std::optional<ShufflePlan> plan = plan_group(sources, stride_bytes, units);
    if (!plan) break;
    if (!best || plan->steps * best->units < best->steps * units) best = plan;
  }
  return best;
}

}  // namespace stridepack::detail
