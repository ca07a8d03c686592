#include "tensor/axes.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>

namespace stridepack::detail {
namespace {

/// A stride that is never taken may be any number.
std::int64_t taken_stride(const Layout& layout, int axis) {
  return layout.shape()[axis] == 1 ? 0 : layout.strides_bits()[axis];
}

bool continues(const Axis& outer, const Axis& inner) {
  const auto side_continues = [&](std::int64_t outer_stride, std::int64_t inner_stride) {
    std::int64_t span = 0;
    return !__builtin_mul_overflow(inner_stride, inner.length, &span) && span == outer_stride;
  };
  return std::ranges::equal(outer.strides_bits, inner.strides_bits, side_continues);
}

}  // namespace

Axes::Axes(const Shape& shape, std::initializer_list<const Layout*> layouts, int leading_side,
           Indexed indexed)
    : original_rank_(static_cast<int>(shape.size())) {
  const Layout& leading = *std::data(layouts)[leading_side];
  for (int axis = 0; axis < original_rank_; ++axis) {
    if (shape[axis] == 1 && axis != indexed.axis) continue;
    origins_.push_back(
        {shape[axis], axis, taken_stride(leading, axis) < 0 && axis != indexed.axis});
  }
  // An axis that the leading side only repeats goes outermost.
  std::ranges::sort(origins_, {}, [&](const Origin& origin) {
    const std::int64_t stride = origin.length == 1 ? 0 : taken_stride(leading, origin.axis);
    return std::tuple(stride != 0, -std::abs(stride), origin.axis);
  });

  const auto for_each_side = [&](const auto& visit) {
    for (int side = 0; side < std::ssize(layouts); ++side) {
      if (const Layout* layout = std::data(layouts)[side]) visit(side, *layout);
    }
  };
  for_each_side([&](int side, const Layout& layout) {
    offsets_bits[side] = layout.offset_bits();
    // Of a mask's padded bits, only the lowest of each byte counts.
    element_bits[side] = side == mask_side ? bits(layout.dtype()) : layout.format().storage_bits();
    if (side == indexed.side) indexed_length_ = layout.shape()[indexed.axis];
  });
  for (const Origin& origin : origins_) {
    Axis axis{origin.length, {}};
    for_each_side([&](int side, const Layout& layout) {
      const std::int64_t stride = taken_stride(layout, origin.axis);
      if (origin.reversed) offsets_bits[side] += (axis.length - 1) * stride;
      axis.strides_bits[side] = origin.reversed ? -stride : stride;
    });
    if (origin.axis == indexed.axis) indexed_ = {indexed.side, rank()};
    if (rank() > indexed_.axis + 1 && continues(axes.back(), axis)) {
      axes.back() = {axes.back().length * axis.length, axis.strides_bits};
    } else {
      axes.push_back(axis);
    }
  }
  if (axes.empty()) axes.push_back({1, element_bits});
}

std::int64_t Axes::elements() const {
  std::int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.length;
  return count;
}

bool Axes::dense(int side) const {
  std::int64_t stride = element_bits[side];
  for (int axis = rank() - 1; axis >= 0; stride *= axes[axis--].length) {
    if (axes[axis].strides_bits[side] != stride) return false;
  }
  return true;
}

bool Axes::widen_to_bytes() {
  if (element_bits[0] >= 8) return true;
  Axis& row = axes.back();
  const std::int64_t row_bits = row.length * element_bits[0];
  std::int64_t all_bits = row_bits | offsets_bits[0] | offsets_bits[1];
  for (int axis = 0; axis < rank() - 1; ++axis) {
    all_bits |= axes[axis].strides_bits[0] | axes[axis].strides_bits[1];
  }
  if (indexed_.axis == rank() - 1 || row.strides_bits != element_bits || all_bits % 8 != 0) {
    return false;
  }
  element_bits = {8, 8};
  row = {row_bits / 8, element_bits};
  return true;
}

Shape Axes::index_of(std::int64_t position) const {
  Shape index(original_rank_, 0);
  for (int i = origins_.size() - 1; i >= 0; --i) {
    const auto [length, axis, reversed] = origins_[i];
    const std::int64_t step = position % length;
    index[axis] = reversed ? length - 1 - step : step;
    position /= length;
  }
  return index;
}

}  // namespace stridepack::detail
