// Shapes, axes, indices and masks as users give them and read them.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <string>

#include "base/fail.hpp"
#include "stridepack/layout.hpp"

namespace stridepack::detail {

/// Such as "[2, 3]".
inline std::string shape_text(const Shape& shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

inline std::int64_t spanned_bytes(const Layout& layout) {
  return layout.high_byte() - layout.low_byte();
}

inline void require_rank_in_limit(std::int64_t rank) {
  if (rank > max_rank)
    fail(ErrorCode::limit, "a rank of {} is over the limit of {}", rank, max_rank);
}

inline void require_mask_dtype(Dtype dtype) {
  if (dtype != Dtype::bool_ && dtype != Dtype::bit) {
    fail(ErrorCode::invalid_argument, "the mask is of {}, not of bool or bit", name(dtype));
  }
}

/// Counts a negative axis from the end. Throws `invalid_argument`.
inline int resolve_axis(int axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail(ErrorCode::invalid_argument, "there is no axis {} in a tensor of rank {}", axis, rank);
  }
  return axis < 0 ? axis + rank : axis;
}

/// Counts a negative index from the end. Throws `out_of_bounds`.
inline std::int64_t resolve_index(std::int64_t index, int axis, std::int64_t length) {
  if (index < -length || index >= length) {
    fail(ErrorCode::out_of_bounds, "index {} lies outside axis {}, which has length {}", index,
         axis, length);
  }
  return index < 0 ? index + length : index;
}

/// A new shape for the elements of `old`, with any -1 worked out. Throws `invalid_argument`.
inline Shape completed_shape(Shape shape, const Shape& old) {
  const std::int64_t elements = Layout(Dtype::bit, old).elements();
  const Shape given = shape;
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const std::int64_t others = Layout(Dtype::bit, shape).elements();
    if (others == 0) {
      fail(ErrorCode::invalid_argument, "any length would do for -1 in {}", shape_text(given));
    }
    *open = elements / others;
  }
  if (Layout(Dtype::bit, shape).elements() == elements) return shape;
  fail(ErrorCode::invalid_argument, "the {} elements of the shape {} don't fill the shape {}",
       elements, shape_text(old), shape_text(given));
}

}  // namespace stridepack::detail
