// Go up from the lowest byte of one view, and down from the highest byte of the other. They share a
// byte if steps along their axes, and within their elements, add up to the distance between those.
#include "cuda/view_overlap.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>
#include <vector>

#include "datatype/fail.hpp"
#include "tensor/checks.hpp"

namespace stridepack::detail::gpu {
namespace {

using std::int64_t;

/// Some tens of milliseconds. Slices of one array take a few for each axis.
constexpr int64_t max_overlap_tries = int64_t{1} << 20;

class StepSearch {
 public:
  StepSearch(const Layout& a, const Layout& b)
      : slack_((a.format().storage_bits() + b.format().storage_bits()) / 8 - 2) {
    std::map<int64_t, int64_t> steps_by_stride;
    for (const Layout* layout : {&a, &b}) {
      for (int axis = 0; axis < layout->rank(); ++axis) {
        const int64_t stride = std::abs(layout->strides_bits()[axis] / 8);
        const int64_t steps = layout->shape()[axis] - 1;
        if (stride != 0 && steps != 0) steps_by_stride[stride] += steps;
      }
    }
    int64_t reach = slack_;
    int64_t grain = 0;
    for (const auto& [stride, steps] : steps_by_stride) {
      grain = std::gcd(grain, stride);
      levels_.push_back({stride, steps, reach, grain});
      reach += stride * steps;
    }
  }

  bool covers(int64_t distance) { return covers(distance, std::ssize(levels_)); }

 private:
  struct StrideLevel {
    int64_t stride;
    int64_t steps;
    int64_t reach_below;  ///< How far the shorter strides and the elements go.
    int64_t grain;        ///< It divides this stride and the shorter ones.
  };

  bool covers(int64_t distance, int64_t levels) {
    if (levels == 0) return distance <= slack_;
    if (++tries_ > max_overlap_tries) {
      fail(ErrorCode::limit,
           "the source and the destination interleave too much to rule out overlap");
    }
    const auto [stride, steps, reach_below, grain] = levels_[levels - 1];
    if (distance % grain > slack_) return false;
    for (int64_t step = std::min(steps, distance / stride);
         step >= 0 && distance - step * stride <= reach_below; --step) {
      if (covers(distance - step * stride, levels - 1)) return true;
    }
    return false;
  }

  int64_t slack_;  ///< The steps of one byte that the two elements have.
  std::vector<StrideLevel> levels_;
  int64_t tries_ = 0;
};

}  // namespace

void require_no_shared_byte(const View& from, const View& to) {
  if (!bounds_meet(from, to)) return;
  const int64_t distance =
      byte_at(to, to.layout().high_byte() - 1) - byte_at(from, from.layout().low_byte());
  if (StepSearch(from.layout(), to.layout()).covers(distance)) {
    fail(ErrorCode::overlap,
         "the source and the destination share memory: on a GPU, copy by way of a third view");
  }
}

}  // namespace stridepack::detail::gpu
