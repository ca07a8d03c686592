// Layouts made from other layouts. None reaches a bit that its parent does not.
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/fail.hpp"
#include "stridepack/layout.hpp"
#include "tensor/shapes.hpp"

namespace stridepack {

using namespace detail;
using std::int64_t;

Layout Layout::slice(int axis, const Slice& range) const {
  axis = resolve_axis(axis, rank());
  if (range.step == 0) fail(ErrorCode::invalid_argument, "the step of a slice is zero");
  const int64_t length = shape_[axis];
  const bool down = range.step < 0;
  // Going down, positions run from the last element to the one before the first.
  const int64_t lowest = down ? -1 : 0;
  const int64_t highest = lowest + length;
  const auto position = [&](const std::optional<int64_t>& given, int64_t otherwise) {
    if (!given) return otherwise;
    return std::clamp(*given < 0 ? *given + length : *given, lowest, highest);
  };
  const int64_t start = position(range.start, down ? highest : lowest);
  const int64_t stop = position(range.stop, down ? lowest : highest);
  const int64_t distance = down ? start - stop : stop - start;

  Shape shape = shape_;
  Shape strides = strides_bits_;
  shape[axis] = distance <= 0 ? 0 : std::abs((distance - 1) / range.step) + 1;
  if (elements_ == 0 || shape[axis] == 0) {
    return {format_, std::move(shape), std::move(strides), offset_bits_};
  }
  if (shape[axis] > 1) strides[axis] *= range.step;
  return {format_, std::move(shape), std::move(strides),
          offset_bits_ + start * strides_bits_[axis]};
}

Layout Layout::select(int axis, int64_t index) const {
  axis = resolve_axis(axis, rank());
  index = resolve_index(index, axis, shape_[axis]);
  Layout part = slice(axis, {index, index + 1});
  part.shape_.erase(part.shape_.begin() + axis);
  part.strides_bits_.erase(part.strides_bits_.begin() + axis);
  return part;
}

Layout Layout::region(const Shape& starts, const Shape& shape) const {
  if (starts.size() != shape_.size() || shape.size() != shape_.size()) {
    fail(ErrorCode::invalid_argument,
         "a region of {} from {} does not have the tensor's rank of {}", shape_text(shape),
         shape_text(starts), rank());
  }
  const bool empty = std::ranges::count(shape, 0) != 0 || elements_ == 0;
  int64_t offset = offset_bits_;
  for (int axis = 0; axis < rank(); ++axis) {
    if (starts[axis] < 0 || shape[axis] < 0 || shape[axis] > shape_[axis] - starts[axis]) {
      fail(ErrorCode::out_of_bounds, "a region of {} from {} leaves the shape {}",
           shape_text(shape), shape_text(starts), shape_text(shape_));
    }
    if (!empty) offset += starts[axis] * strides_bits_[axis];
  }
  return {format_, shape, strides_bits_, offset};
}

Layout Layout::permute(const std::vector<int>& axes) const {
  Layout permuted = *this;
  std::vector<bool> taken(shape_.size());
  bool valid = axes.size() == shape_.size();
  for (int i = 0; valid && i < rank(); ++i) {
    const int axis = resolve_axis(axes[i], rank());
    valid = !taken[axis];
    taken[axis] = true;
    permuted.shape_[i] = shape_[axis];
    permuted.strides_bits_[i] = strides_bits_[axis];
  }
  if (!valid) {
    fail(ErrorCode::invalid_argument, "{} does not name each of {} axes once",
         shape_text({axes.begin(), axes.end()}), rank());
  }
  return permuted;
}

Layout Layout::transpose() const {
  Layout reversed = *this;
  std::ranges::reverse(reversed.shape_);
  std::ranges::reverse(reversed.strides_bits_);
  return reversed;
}

Layout Layout::new_axis(int axis) const {
  axis = resolve_axis(axis, rank() + 1);
  Shape shape = shape_;
  Shape strides = strides_bits_;
  shape.insert(shape.begin() + axis, 1);
  strides.insert(strides.begin() + axis, 0);
  return {format_, std::move(shape), std::move(strides), offset_bits_};
}

Layout Layout::broadcast(const Shape& shape) const {
  const int64_t added = std::ssize(shape) - rank();
  Shape strides(shape.size(), 0);
  for (int axis = 0; axis < rank(); ++axis) {
    if (added < 0 || (shape_[axis] != 1 && shape_[axis] != shape[added + axis])) {
      fail(ErrorCode::invalid_argument, "the shape {} can't be broadcast to {}", shape_text(shape_),
           shape_text(shape));
    }
    if (shape_[axis] != 1) strides[added + axis] = strides_bits_[axis];
  }
  return {format_, shape, std::move(strides), offset_bits_};
}

Layout Layout::reinterpret(Format format) const {
  const int old_bits = format_.storage_bits();
  const int new_bits = Layout(format, {}).format_.storage_bits();
  Shape shape = shape_;
  Shape strides = strides_bits_;
  if (new_bits != old_bits) {
    const auto refuse = [&](std::string_view cause) {
      fail(ErrorCode::invalid_argument, "{} of shape {} can't be seen as {}: {}", name(dtype()),
           shape_text(shape_), name(format.dtype), cause);
    };
    if (rank() == 0) refuse("it has no axis whose length could change");
    if (elements_ != 0 && shape.back() != 1 && strides.back() != old_bits) {
      refuse("its last axis is not contiguous");
    }
    const int64_t row_bits = checked_multiply(shape.back(), old_bits);
    if (row_bits % new_bits != 0) refuse("its last axis does not hold a whole number of them");
    shape.back() = row_bits / new_bits;
    strides.back() = new_bits;
    // A stride that is never taken need not suit the new width.
    for (int axis = 0; axis < rank() - 1; ++axis) {
      if (shape[axis] == 1 && strides[axis] % 8 != 0) strides[axis] = 0;
    }
  }
  return {format, std::move(shape), std::move(strides), offset_bits_};
}

}  // namespace stridepack
