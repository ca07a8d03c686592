// Where the elements of a strided tensor lie, apart from any memory.
//
// A negative axis or index counts from the end, as in NumPy. Each function throws
// `invalid_argument` for arguments that don't suit the shape, `out_of_bounds` for an index or a
// region outside it, `overflow` past 2^63 bits or elements, and `limit` past `max_rank`.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "stridepack/api.h"
#include "stridepack/datatype.hpp"
#include "stridepack/dtype.hpp"

namespace stridepack {

inline constexpr int max_rank = 64;

/// One number for each axis.
using Shape = std::vector<std::int64_t>;

/// As in Python: an end that is left out is the whole way, and one outside the axis is clamped.
struct Slice {
  std::optional<std::int64_t> start = std::nullopt;
  std::optional<std::int64_t> stop = std::nullopt;
  std::int64_t step = 1;
};

/// Element (i, j, ...) starts at bit `offset + i * strides[0] + j * strides[1] + ...`. Strides may
/// be negative or zero. Only packed elements may start inside a byte.
class STRIDEPACK_API Layout {
 public:
  /// Without gaps, from offset 0.
  Layout(Format format, Shape shape, Order order = Order::c);
  static Layout in_elements(Format format, Shape shape, Shape strides, std::int64_t offset = 0);
  static Layout in_bytes(Format format, Shape shape, Shape strides, std::int64_t offset = 0);
  static Layout in_bits(Format format, Shape shape, Shape strides, std::int64_t offset = 0);

  Layout(const Layout&) = default;
  Layout(Layout&&) noexcept = default;
  /// Changes nothing if it throws.
  Layout& operator=(const Layout& other) { return *this = Layout(other); }
  Layout& operator=(Layout&&) noexcept = default;
  ~Layout() = default;

  [[nodiscard]] const Format& format() const noexcept { return format_; }
  [[nodiscard]] Dtype dtype() const noexcept { return format_.dtype; }
  [[nodiscard]] int rank() const noexcept { return static_cast<int>(shape_.size()); }
  [[nodiscard]] const Shape& shape() const noexcept { return shape_; }
  [[nodiscard]] const Shape& strides_bits() const noexcept { return strides_bits_; }
  [[nodiscard]] std::int64_t offset_bits() const noexcept { return offset_bits_; }
  [[nodiscard]] std::int64_t elements() const noexcept { return elements_; }
  /// What the elements take without gaps, rounded up.
  [[nodiscard]] std::int64_t size_bytes() const noexcept;
  /// The bytes that hold the elements lie from `low_byte` to before `high_byte`. Zero if empty.
  [[nodiscard]] std::int64_t low_byte() const noexcept { return low_byte_; }
  [[nodiscard]] std::int64_t high_byte() const noexcept { return high_byte_; }
  [[nodiscard]] bool contiguous(Order order = Order::c) const noexcept;

  [[nodiscard]] Layout slice(int axis, const Slice& range) const;
  /// One index of an axis, which is dropped.
  [[nodiscard]] Layout select(int axis, std::int64_t index) const;
  /// The box of `shape` from `starts`. Unlike a slice, it must lie inside.
  [[nodiscard]] Layout region(const Shape& starts, const Shape& shape) const;
  /// Axis i of the result is axis `axes[i]`.
  [[nodiscard]] Layout permute(const std::vector<int>& axes) const;
  /// The axes in reverse order.
  [[nodiscard]] Layout transpose() const;
  /// A new axis of length 1, which is `axis` of the result.
  [[nodiscard]] Layout new_axis(int axis) const;
  /// By NumPy's rules: axes are added in front, and those of length 1 are repeated.
  [[nodiscard]] Layout broadcast(const Shape& shape) const;
  /// The same bits as other elements. For another width the last axis, which must have no gaps,
  /// changes its length.
  [[nodiscard]] Layout reinterpret(Format format) const;

  /// The elements in C order, for everything that takes a datatype. A dtype that is no predefined
  /// type appears as `byte`. Throws `invalid_argument` if the elements are packed or not stored as
  /// their values, as when they are swapped or negated.
  [[nodiscard]] Datatype datatype() const;

 private:
  Layout(Format format, Shape shape, Shape strides_bits, std::int64_t offset_bits);
  void measure();

  Format format_;
  Shape shape_;
  Shape strides_bits_;
  std::int64_t offset_bits_ = 0;
  std::int64_t elements_ = 0;
  std::int64_t low_byte_ = 0;
  std::int64_t high_byte_ = 0;
};

/// Gives a class that has a layout the same ways to look at a part of it.
template <class Tensor>
class LaidOut {
 public:
  [[nodiscard]] const Layout& layout() const noexcept { return layout_; }
  [[nodiscard]] Dtype dtype() const noexcept { return layout_.dtype(); }
  [[nodiscard]] int rank() const noexcept { return layout_.rank(); }
  [[nodiscard]] const Shape& shape() const noexcept { return layout_.shape(); }
  [[nodiscard]] std::int64_t elements() const noexcept { return layout_.elements(); }

  [[nodiscard]] Tensor slice(int axis, const Slice& range) const {
    return with(layout_.slice(axis, range));
  }
  [[nodiscard]] Tensor select(int axis, std::int64_t index) const {
    return with(layout_.select(axis, index));
  }
  [[nodiscard]] Tensor region(const Shape& starts, const Shape& shape) const {
    return with(layout_.region(starts, shape));
  }
  [[nodiscard]] Tensor permute(const std::vector<int>& axes) const {
    return with(layout_.permute(axes));
  }
  [[nodiscard]] Tensor transpose() const { return with(layout_.transpose()); }
  [[nodiscard]] Tensor new_axis(int axis) const { return with(layout_.new_axis(axis)); }
  [[nodiscard]] Tensor broadcast(const Shape& shape) const {
    return with(layout_.broadcast(shape));
  }
  [[nodiscard]] Tensor reinterpret(Format format) const {
    return with(layout_.reinterpret(format));
  }

 private:
  friend Tensor;
  explicit LaidOut(Layout layout) noexcept : layout_(std::move(layout)) {}

  /// The new layout reaches no further than this one, so nothing is checked again.
  [[nodiscard]] Tensor with(Layout layout) const {
    Tensor part = static_cast<const Tensor&>(*this);
    part.layout_ = std::move(layout);
    return part;
  }

  Layout layout_;
};

}  // namespace stridepack
