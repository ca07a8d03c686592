#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "base/arithmetic.hpp"
#include "kernels/copy/shuffle.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// Whether the units, one after the other, leave only gaps that may be read.
bool has_short_gaps(std::span<const int64_t> sources, int64_t stride_bytes) {
  std::vector<int64_t> sorted(sources.begin(), sources.end());
  std::ranges::sort(sorted);
  const auto too_far = [](int64_t a, int64_t b) { return b - a - 1 > max_gap_bytes; };
  return std::ranges::adjacent_find(sorted, too_far) == sorted.end() &&
         !too_far(sorted.back() - sorted.front(), std::abs(stride_bytes));
}

class Planner {
 public:
  Planner(std::span<const int64_t> sources, int64_t stride_bytes)
      : sources_(sources), stride_bytes_(stride_bytes), bounds_(std::ranges::minmax(sources)) {
    // Strides are short here, so none of these overflows.
    for (std::size_t at = 0; at < stream_.size(); ++at) {
      stream_[at] = at < sources.size() ? sources[at] : stream_[at - sources.size()] + stride_bytes;
    }
  }

  [[nodiscard]] std::optional<ShufflePlan> plan(int64_t units, int windows_per_step) const {
    ShufflePlan plan;
    plan.units = units;
    plan.from_stride = stride_bytes_;
    plan.to_stride = std::ssize(sources_);
    const int64_t group_bytes = units * plan.to_stride;
    plan.windows_per_step = windows_per_step;
    if (group_bytes > max_windows / windows_per_step * window_bytes) return std::nullopt;
    for (int64_t at = 0; at < group_bytes; ++plan.steps) {
      if ((plan.steps + 1) * windows_per_step > max_windows) return std::nullopt;
      const int64_t store = plan.to_offsets[plan.steps] = at;
      const int64_t overwritten = store + window_bytes - group_bytes;
      plan.spare_units = std::max(plan.spare_units, divide_up(overwritten, std::ssize(sources_)));
      for (int i = 0; i < windows_per_step; ++i) {
        Window& window = plan.windows[plan.steps * windows_per_step + i];
        at = fill(window, store, at, std::min(group_bytes, store + window_bytes));
        plan.spare_units = std::max(plan.spare_units, units_overread(window, units));
      }
    }
    return plan;
  }

 private:
  /// Takes the bytes from `begin` on that one window can hold, and returns the first it can't.
  int64_t fill(Window& window, int64_t store, int64_t begin, int64_t limit) const {
    int64_t low = stream_[std::min(begin, limit - 1)];
    int64_t high = low;
    int64_t end = begin;
    for (; end < limit; ++end) {
      const int64_t next = stream_[end];
      if (std::max(high, next) - std::min(low, next) >= window_bytes) break;
      low = std::min(low, next);
      high = std::max(high, next);
    }
    // The unused part of a window lies towards the units to come.
    window.offset = stride_bytes_ > 0 ? low : high + 1 - window_bytes;
    window.indices.fill(Window::no_byte);
    for (int64_t at = begin; at < end; ++at) {
      window.indices[at - store] = static_cast<std::uint8_t>(stream_[at] - window.offset);
    }
    return end;
  }

  [[nodiscard]] int64_t units_overread(const Window& window, int64_t units) const {
    const int64_t in_last_unit = window.offset - (units - 1) * stride_bytes_;
    return divide_up(stride_bytes_ > 0 ? in_last_unit + window_bytes - 1 - bounds_.max
                                       : bounds_.min - in_last_unit,
                     std::abs(stride_bytes_));
  }

  std::span<const int64_t> sources_;
  int64_t stride_bytes_;
  std::ranges::minmax_result<int64_t> bounds_;
  std::array<int64_t, max_windows * window_bytes> stream_;  ///< The source of each byte.
};

}  // namespace

std::optional<ShufflePlan> plan_shuffle(std::span<const int64_t> sources, int64_t stride_bytes) {
  if (stride_bytes == 0 || !has_short_gaps(sources, stride_bytes)) return std::nullopt;
  const Planner planner(sources, stride_bytes);
  std::optional<ShufflePlan> best;
  for (int windows_per_step = 1; windows_per_step <= max_windows; ++windows_per_step) {
    for (int64_t units = 1; units <= window_bytes; ++units) {
      const std::optional<ShufflePlan> plan = planner.plan(units, windows_per_step);
      if (!plan) break;
      if (!best || plan->cost() < best->cost()) best = plan;
    }
  }
  return best;
}

}  // namespace stridepack::detail
