// Making and measuring layouts.
#include "stridepack/layout.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "datatype/dtypes.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/native.hpp"
#include "tensor/shapes.hpp"

namespace stridepack {
namespace {

using namespace detail;
using std::int64_t;

/// Drops the flags that mean nothing for the dtype, so that equal storage compares equal.
Format canonical(Format format) {
  if (static_cast<int>(format.dtype) >= dtype_count) {
    fail(ErrorCode::invalid_argument, "there is no dtype {}", static_cast<int>(format.dtype));
  }
  const DtypeFacts& about = facts(format.dtype);
  format.padded = format.padded && about.bits < 8;
  format.swapped = format.swapped && about.bits > 8;
  format.conjugated = format.conjugated && about.kind == NumberKind::complex;
  if (format.negated && !is_negatable(format.dtype)) {
    fail(ErrorCode::invalid_argument, "a view of {} can't be negated", about.name);
  }
  return format;
}

void require_shape(const Shape& shape) {
  require_rank_in_limit(std::ssize(shape));
  if (std::ranges::any_of(shape, [](int64_t length) { return length < 0; })) {
    fail(ErrorCode::invalid_argument, "the shape {} has a negative length", shape_text(shape));
  }
}

Shape scaled(Shape strides, int64_t unit_bits) {
  for (int64_t& stride : strides) stride = checked_multiply(stride, unit_bits);
  return strides;
}

/// The axis that comes `i` places after the fastest.
int nth_fastest(int i, int rank, Order order) { return order == Order::c ? rank - 1 - i : i; }

}  // namespace

Layout::Layout(Format format, Shape shape, Order order)
    : format_(canonical(format)), shape_(std::move(shape)) {
  require_shape(shape_);
  strides_bits_.resize(shape_.size());
  const bool empty = std::ranges::count(shape_, 0) != 0;
  int64_t stride = format_.storage_bits();
  for (int i = 0; i < rank(); ++i) {
    const int axis = nth_fastest(i, rank(), order);
    strides_bits_[axis] = stride;
    // `measure` reports an overflow.
    if (!empty && __builtin_mul_overflow(stride, shape_[axis], &stride)) break;
  }
  measure();
}

Layout::Layout(Format format, Shape shape, Shape strides_bits, int64_t offset_bits)
    : format_(canonical(format)),
      shape_(std::move(shape)),
      strides_bits_(std::move(strides_bits)),
      offset_bits_(offset_bits) {
  require_shape(shape_);
  if (strides_bits_.size() != shape_.size()) {
    fail(ErrorCode::invalid_argument, "the shape {} needs {} strides, but there are {}",
         shape_text(shape_), shape_.size(), strides_bits_.size());
  }
  const auto inside_byte = [](int64_t bit) { return bit % 8 != 0; };
  if (format_.storage_bits() >= 8 &&
      (inside_byte(offset_bits) || std::ranges::any_of(strides_bits_, inside_byte))) {
    fail(ErrorCode::invalid_argument,
         "{} must start on whole bytes, but the offset is {} bits and the strides are {}",
         name(dtype()), offset_bits, shape_text(strides_bits_));
  }
  measure();
}

Layout Layout::in_elements(Format format, Shape shape, Shape strides, int64_t offset) {
  const int unit_bits = canonical(format).storage_bits();
  return {format, std::move(shape), scaled(std::move(strides), unit_bits),
          checked_multiply(offset, unit_bits)};
}

Layout Layout::in_bytes(Format format, Shape shape, Shape strides, int64_t offset) {
  return {format, std::move(shape), scaled(std::move(strides), 8), checked_multiply(offset, 8)};
}

Layout Layout::in_bits(Format format, Shape shape, Shape strides, int64_t offset) {
  return {format, std::move(shape), std::move(strides), offset};
}

void Layout::measure() {
  if (std::ranges::count(shape_, 0) != 0) return;
  // 128 bits hold a product of two numbers, so each step is checked once.
  const int width = format_.storage_bits();
  Int128 count = 1;
  Int128 low = offset_bits_;
  Int128 high = low + width;
  const auto require_fit = [&] {
    if (count * width > INT64_MAX || low < -INT64_MAX ||
        high - std::min<Int128>(low, 0) > INT64_MAX) {
      fail(ErrorCode::overflow, "a tensor of {} with the shape {} spans more than 2^63 bits",
           name(dtype()), shape_text(shape_));
    }
  };
  require_fit();
  for (int axis = 0; axis < rank(); ++axis) {
    count = std::min<Int128>(count * shape_[axis], Int128{INT64_MAX} + 1);
    (strides_bits_[axis] < 0 ? low : high) += Int128{strides_bits_[axis]} * (shape_[axis] - 1);
    require_fit();
  }
  elements_ = static_cast<int64_t>(count);
  low_byte_ = static_cast<int64_t>(low >> 3);
  high_byte_ = static_cast<int64_t>((high + 7) >> 3);
}

int64_t Layout::size_bytes() const noexcept {
  return ((elements_ * format_.storage_bits() - 1) >> 3) + 1;
}

bool Layout::contiguous(Order order) const noexcept {
  int64_t stride = format_.storage_bits();
  for (int i = 0; i < rank() && elements_ != 0; ++i) {
    const int axis = nth_fastest(i, rank(), order);
    if (shape_[axis] != 1 && strides_bits_[axis] != stride) return false;
    stride *= shape_[axis];
  }
  return true;
}

Datatype Layout::datatype() const {
  if (format_.storage_bits() < 8) {
    fail(ErrorCode::invalid_argument, "a datatype can't address packed {}", name(dtype()));
  }
  if (!stores_values(format_)) {
    fail(ErrorCode::invalid_argument, "a datatype can't say that the elements are {}",
         format_.swapped ? "in the other byte order" : "negated or conjugated");
  }
  Datatype type(facts(dtype()).basic);
  if (elements_ == 0) return stridepack::contiguous(0, type);
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape_[axis] != 1) type = hvector(shape_[axis], 1, strides_bits_[axis] / 8, type);
  }
  return offset_bits_ == 0 ? type : hindexed_block(1, {offset_bits_ / 8}, type);
}

}  // namespace stridepack
