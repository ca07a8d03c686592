#include "files/boxes.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <tuple>
#include <utility>

#include "base/arithmetic.hpp"
#include "tensor/cast_error.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// Doubles the box again and again, each time in the order in which its runs are shorter.
Shape box_lengths(const Shape& shape, const AxisOrder& one, const AxisOrder& other, int64_t most) {
  Shape box(shape.size(), 1);
  // The length of a run, and the axis at which it ends.
  const auto run_in = [&](const AxisOrder& order) {
    int64_t run = 1;
    for (const int axis : order) {
      run *= box[axis];
      if (box[axis] < shape[axis]) return std::pair(run, axis);
    }
    return std::pair(run, -1);
  };
  for (int64_t elements = 1; 2 * elements <= most;) {
    const int axis = std::min(run_in(one), run_in(other)).second;
    if (axis < 0) break;
    elements /= box[axis];
    box[axis] = std::min(2 * box[axis], shape[axis]);
    elements *= box[axis];
  }
  return box;
}

}  // namespace

AxisOrder slowest_first(const Layout& layout) {
  AxisOrder order(layout.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int axis) {
    const int64_t stride = layout.shape()[axis] == 1 ? 0 : layout.strides_bits()[axis];
    return std::tuple(stride != 0, -std::abs(stride), axis);
  });
  return order;
}

AxisOrder fastest_first(const Layout& layout) {
  AxisOrder order = slowest_first(layout);
  std::erase_if(order, [&](int axis) { return layout.shape()[axis] <= 1; });
  std::ranges::reverse(order);
  return order;
}

AxisOrder inverse_of(const AxisOrder& order) {
  AxisOrder inverse(order.size());
  for (int i = 0; const int axis : order) inverse[axis] = i++;
  return inverse;
}

Layout in_axis_order(Format format, const Shape& shape, const AxisOrder& order) {
  Shape strides(shape.size());
  for (int64_t stride = 1; const int axis : order) {
    strides[axis] = std::exchange(stride, stride * shape[axis]);
  }
  return Layout::in_elements(format, shape, std::move(strides));
}

Boxes::Boxes(const Layout& leader, const Layout& other, int64_t most_elements)
    : leader_(leader),
      order_(fastest_first(leader)),
      box_(box_lengths(leader.shape(), order_, fastest_first(other), most_elements)),
      counts_(box_.size(), 1) {
  for (const int axis : order_) {
    counts_[axis] = divide_up(leader.shape()[axis], box_[axis]);
    count_ *= counts_[axis];
  }
}

void Boxes::visit(int64_t number,
                  const std::function<void(const Shape&, const Shape&)>& work) const {
  const Shape& shape = leader_.shape();
  Shape starts(shape.size());
  Shape lengths = box_;
  for (const int axis : order_) {
    const int64_t boxes = counts_[axis];
    const int64_t step = std::exchange(number, number / boxes) % boxes;
    starts[axis] = (leader_.strides_bits()[axis] < 0 ? boxes - 1 - step : step) * box_[axis];
    lengths[axis] = std::min(box_[axis], shape[axis] - starts[axis]);
  }
  try {
    work(starts, lengths);
  } catch (const CastError& error) {
    std::ranges::transform(starts, error.index, starts.begin(), std::plus());
    throw CastError(error.value, std::move(starts), error.dtype);
  }
}

}  // namespace stridepack::detail
