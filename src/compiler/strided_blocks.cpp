// Go up from the lowest place of one layout, and down from the highest of the other. They meet if
// steps along their axes, and within their blocks, add up to the distance between those two. The
// search starts at the longest stride, and tries only the steps that leave a distance which the
// shorter strides could cover.
#include "compiler/strided_blocks.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>

namespace stridepack::detail {
namespace {

using std::int64_t;
using std::uint64_t;

/// The axes of two layouts, joined by stride. Unsigned, since two spans may need all 64 bits.
class JoinedAxes {
 public:
  JoinedAxes(const StridedBlocks& up, const StridedBlocks& down, int64_t& tries_left)
      : down_slack_(down.width() - 1),
        slack_(down_slack_ + (up.width() - 1)),
        tries_left_(tries_left) {
    auto ups = up.axes();
    auto downs = down.axes();
    uint64_t reach = slack_;
    uint64_t grain = 0;
    while (!ups.empty() || !downs.empty()) {
      const int64_t stride = std::min(ups.empty() ? INT64_MAX : ups.front().stride,
                                      downs.empty() ? INT64_MAX : downs.front().stride);
      const uint64_t up_steps = take_steps(ups, stride);
      const uint64_t steps = up_steps + take_steps(downs, stride);
      if (stride == 0) continue;
      grain = std::gcd(grain, static_cast<uint64_t>(stride));
      joined_[count_++] = {static_cast<uint64_t>(stride), steps, up_steps, reach, grain};
      reach += stride * steps;
    }
  }

  /// How far above the lowest place of `up` the two meet. Empty also if the tries run out.
  std::optional<uint64_t> cover(uint64_t distance) { return cover(distance, count_); }

 private:
  struct Joined {
    uint64_t stride;
    uint64_t steps;
    uint64_t up_steps;
    uint64_t reach_below;  ///< How far the shorter strides and the blocks go.
    uint64_t grain;        ///< It divides this stride and the shorter ones.
  };

  static uint64_t take_steps(std::span<const StridedBlocks::Axis>& axes, int64_t stride) {
    uint64_t steps = 0;
    for (; !axes.empty() && axes.front().stride == stride; axes = axes.subspan(1)) {
      steps += axes.front().steps;
    }
    return steps;
  }

  /// With the `count` shortest strides, which can reach that far.
  std::optional<uint64_t> cover(uint64_t distance, int count) {
    if (count == 0) return distance - std::min(distance, down_slack_);
    const auto [stride, steps, up_steps, reach_below, grain] = joined_[count - 1];
    if (distance % grain > slack_) return {};
    for (uint64_t step = std::min(steps, distance / stride);
         distance - step * stride <= reach_below && --tries_left_ >= 0; --step) {
      if (const auto below = cover(distance - step * stride, count - 1)) {
        return *below + std::min(step, up_steps) * stride;
      }
      if (step == 0) break;
    }
    return {};
  }

  uint64_t down_slack_;
  uint64_t slack_;  ///< The steps of 1 that the two blocks have.
  int64_t& tries_left_;
  int count_ = 0;
  std::array<Joined, 128> joined_;
};

}  // namespace

void StridedBlocks::repeat(int64_t count, int64_t stride) {
  if (count == 1) return;
  (stride < 0 ? low_ : high_) += (count - 1) * stride;
  const Axis axis{std::abs(stride), count - 1};
  std::size_t place = rank_++;
  for (; place > 0 && axes_[place - 1].stride > axis.stride; --place) {
    axes_[place] = axes_[place - 1];
  }
  axes_[place] = axis;
}

// If two blocks meet, so do two that are at the first and a later step of some axis, and at the
// first step of all longer strides.
Overlap StrideSearch::within(const StridedBlocks& blocks) {
  StridedBlocks first(blocks.low(), blocks.width());
  for (const auto [stride, steps] : blocks.axes()) {
    if (stride < first.high() - first.low()) {
      StridedBlocks later(first.low() + stride, first.width());
      for (const auto shorter : first.axes()) later.repeat(shorter.steps + 1, shorter.stride);
      later.repeat(steps, stride);
      if (const Overlap overlap = between(first, later); !overlap.ruled_out()) return overlap;
    }
    first.repeat(steps + 1, stride);
  }
  return {};
}

Overlap StrideSearch::between(const StridedBlocks& a, const StridedBlocks& b) {
  constexpr int64_t tries_to_join = 8;
  --tries_left_;
  if (a.low() < b.high() && b.low() < a.high()) {
    tries_left_ -= tries_to_join;
    const uint64_t distance = static_cast<uint64_t>(b.high() - 1) - a.low();
    if (const auto above = JoinedAxes(a, b, tries_left_).cover(distance)) {
      return {Overlap::Verdict::found, a.low() + static_cast<int64_t>(*above)};
    }
  }
  return {tries_left_ < 0 ? Overlap::Verdict::undecided : Overlap::Verdict::none};
}

}  // namespace stridepack::detail
