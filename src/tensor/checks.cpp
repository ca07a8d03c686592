#include "tensor/checks.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>

#include "datatype/fail.hpp"
#include "tensor/shapes.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// About a quarter of a second.
constexpr int64_t max_collision_steps = int64_t{1} << 24;

/// Looks for two elements that share a bit: a step along each axis, not all zero, that together go
/// less far than an element is wide. It starts at the longest stride, and tries only the steps that
/// the shorter axes could take back. Axes that nest, as those of any slice do, leave none to try.
class CollisionSearch {
 public:
  explicit CollisionSearch(const Layout& layout) {
    for (int axis = 0; axis < layout.rank(); ++axis) {
      const int64_t last = layout.shape()[axis] - 1;
      if (last != 0) rungs_[count_++] = {std::abs(layout.strides_bits()[axis]), last, 0};
    }
    std::sort(rungs_.begin(), rungs_.begin() + count_,
              [](const Rung& a, const Rung& b) { return a.stride < b.stride; });
    int64_t slack = layout.format().storage_bits() - 1;
    for (int i = 0; i < count_; ++i) {
      rungs_[i].slack = slack;
      slack += rungs_[i].stride * rungs_[i].last;
    }
  }

  bool finds_one() {
    // By symmetry, the step along the longest axis that moves is forwards.
    for (int i = 0; i < count_; ++i) {
      const auto [stride, last, slack] = rungs_[i];
      if (stride == 0) return true;
      for (int64_t step = 1; step <= last && step * stride <= slack; ++step) {
        if (comes_back(i - 1, step * stride)) return true;
      }
    }
    return false;
  }

 private:
  struct Rung {
    int64_t stride;
    int64_t last;
    int64_t slack;  ///< How far the shorter axes and the element's width can take a step back.
  };

  /// Whether the axes up to `i` can undo a distance that is within their reach.
  bool comes_back(int i, int64_t distance) {
    if (i < 0) return true;
    if (++steps_ > max_collision_steps) {
      fail(ErrorCode::limit, "the destination's axes interleave too much to rule out overlap");
    }
    const auto [stride, last, slack] = rungs_[i];
    const int64_t nearest = std::min(distance / stride, last);
    for (int64_t step = nearest; step >= -last && distance - step * stride <= slack; --step) {
      if (comes_back(i - 1, distance - step * stride)) return true;
    }
    for (int64_t step = nearest + 1; step <= last && step * stride - distance <= slack; ++step) {
      if (comes_back(i - 1, step * stride - distance)) return true;
    }
    return false;
  }

  std::array<Rung, max_rank> rungs_;
  int count_ = 0;
  int64_t steps_ = 0;
};

}  // namespace

void require_host(const View& view, std::string_view role) {
  using enum Device::Kind;
  const Device::Kind kind = view.device().kind;
  if (kind == cpu || kind == cuda_pinned || kind == cuda_managed) return;
  fail(ErrorCode::invalid_argument, "{} is on {}, but this needs host memory", role,
       name(view.device()));
}

void require_same_shape(const Shape& shape, const Shape& destination, std::string_view role) {
  if (shape == destination) return;
  fail(ErrorCode::mismatch, "{} has the shape {}, but the destination has {}", role,
       shape_text(shape), shape_text(destination));
}

void require_writable(const View& view) {
  if (view.read_only()) fail(ErrorCode::invalid_argument, "the destination is read-only");
  const Layout& layout = view.layout();
  if (layout.elements() == 0) return;
  const int64_t span_bytes = layout.high_byte() - layout.low_byte();
  if (layout.size_bytes() <= span_bytes && !CollisionSearch(layout).finds_one()) return;
  const int unit_bits = layout.format().storage_bits() < 8 ? 1 : 8;
  Shape strides = layout.strides_bits();
  for (int64_t& stride : strides) stride /= unit_bits;
  fail(ErrorCode::overlap,
       "the destination overlaps itself: it has {} in the shape {}, with strides of {} {}",
       name(layout.dtype()), shape_text(layout.shape()), shape_text(strides),
       unit_bits == 1 ? "bits" : "bytes");
}

void require_destination(const View& view) {
  require_host(view, "the destination");
  require_writable(view);
}

bool bounds_meet(const View& a, const View& b) {
  const auto starts_before_end = [](const View& first, const View& second) {
    return std::less()(byte_at(first, first.layout().low_byte()),
                       byte_at(second, second.layout().high_byte()));
  };
  return a.elements() != 0 && b.elements() != 0 && starts_before_end(a, b) &&
         starts_before_end(b, a);
}

bool coincide(const View& a, const View& b) {
  const Layout& first = a.layout();
  const Layout& second = b.layout();
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape()[axis] > 1 && first.strides_bits()[axis] != second.strides_bits()[axis]) {
      return false;
    }
  }
  return first.format().storage_bits() == second.format().storage_bits() &&
         byte_at(a, first.offset_bits() >> 3) == byte_at(b, second.offset_bits() >> 3) &&
         (first.offset_bits() & 7) == (second.offset_bits() & 7);
}

}  // namespace stridepack::detail
