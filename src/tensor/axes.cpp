#include "tensor/axes.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <tuple>

#include "stridepack/constructors.hpp"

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
  return !outer.listed && !inner.listed &&
         std::ranges::equal(outer.strides_bits, inner.strides_bits, side_continues);
}

}  // namespace

Axes::Axes(const Shape& shape, std::initializer_list<const Layout*> layouts, int leading_side,
           int listed_axis)
    : shape_(shape) {
  const Layout& leading = *std::data(layouts)[leading_side];
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 1 && axis != listed_axis) continue;
    origins_[origin_count_++] = {static_cast<std::uint8_t>(axis),
                                 taken_stride(leading, axis) < 0 && axis != listed_axis};
  }
  const std::span origins(origins_.data(), origin_count_);
  // An axis that the leading side only repeats goes outermost.
  std::ranges::sort(origins, {}, [&](Origin origin) {
    const std::int64_t stride = shape[origin.axis] == 1 ? 0 : taken_stride(leading, origin.axis);
    return std::tuple(stride != 0, -std::abs(stride), origin.axis);
  });

  for (int side = 0; const Layout* layout : layouts) {
    offsets_bits[side] = layout->offset_bits();
    element_bits[side++] = layout->format().storage_bits();
  }
  axes.reserve(origins.size() + 1);
  for (const Origin origin : origins) {
    Axis axis{shape[origin.axis], {}, origin.axis == listed_axis};
    for (int side = 0; const Layout* layout : layouts) {
      const std::int64_t stride = taken_stride(*layout, origin.axis);
      if (origin.reversed) offsets_bits[side] += (axis.length - 1) * stride;
      axis.strides_bits[side++] = origin.reversed ? -stride : stride;
    }
    if (!axes.empty() && continues(axes.back(), axis)) {
      axis.length *= axes.back().length;
      axes.pop_back();
    }
    axes.push_back(axis);
  }
  if (axes.empty()) axes.push_back({1, element_bits});
}

bool Axes::dense(int side) const {
  std::int64_t stride = element_bits[side];
  for (auto axis = axes.rbegin(); axis != axes.rend(); stride *= axis++->length) {
    if (axis->strides_bits[side] != stride) return false;
  }
  return true;
}

bool Axes::widen_to_bytes() {
  Axis& row = axes.back();
  const std::int64_t row_bits = row.length * element_bits[0];
  std::int64_t all_bits = row_bits | offsets_bits[0] | offsets_bits[1];
  for (const Axis& axis : std::span(axes).first(axes.size() - 1)) {
    all_bits |= axis.strides_bits[0] | axis.strides_bits[1];
  }
  if (row.listed || row.strides_bits != element_bits || all_bits % 8 != 0) return false;
  element_bits = {8, 8};
  row = {row_bits / 8, element_bits};
  return true;
}

Datatype datatype_of(std::span<const Axis> axes, int side, std::int64_t element_bytes) {
  auto axis = axes.rbegin();
  std::int64_t block_bytes = element_bytes;
  for (; axis != axes.rend() && axis->strides_bits[side] == 8 * block_bytes; ++axis) {
    block_bytes *= axis->length;
  }
  if (axis == axes.rend()) return contiguous(block_bytes, byte);
  Datatype type = byte;
  for (; axis != axes.rend(); ++axis, block_bytes = 1) {
    type = hvector(axis->length, block_bytes, axis->strides_bits[side] / 8, type);
  }
  return type;
}

Shape Axes::index_of(std::int64_t position) const {
  Shape index(shape_.size(), 0);
  for (int i = origin_count_ - 1; i >= 0; --i) {
    const auto [axis, reversed] = origins_[i];
    const std::int64_t step = position % shape_[axis];
    index[axis] = reversed ? shape_[axis] - 1 - step : step;
    position /= shape_[axis];
  }
  return index;
}

}  // namespace stridepack::detail
