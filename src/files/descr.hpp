// NumPy's element types, as the `descr` of a .npy file gives them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "files/literal.hpp"
#include "stridepack/dtype.hpp"
#include "stridepack/layout.hpp"

namespace stridepack::detail {

/// A scalar or a structure, or a subarray of either.
struct ElementType {
  std::optional<Format> format;     ///< If it is a scalar that has a dtype.
  std::vector<ElementType> fields;  ///< Without the gaps.
  std::int64_t item_bytes = 0;      ///< Of the scalar or the structure.
  bool has_gaps = false;            ///< At any depth.
  Shape subarray;
  std::int64_t size_bytes = 0;  ///< Of the whole subarray.

  // If it is a field.
  std::string name;
  std::int64_t offset_bytes = 0;
};

/// Throws `format` for objects, a subarray, and what NumPy does not know. The codes that NumPy
/// writes for some of ml_dtypes' types, and cannot read, are replaced in `descr` by their names.
ElementType parse_element(Literal& descr);

/// Zeroes the gaps in `bytes`, which start `start_byte` into an array of `type`.
void clear_gaps(const ElementType& type, std::int64_t start_byte, std::span<std::byte> bytes);

/// A tuple or list of lengths. Throws `format`, or `limit` past `max_rank`.
Shape parse_lengths(const Literal& shape);

/// How NumPy holds `dtype`. Throws `invalid_argument` if it cannot.
Format npy_format(Dtype dtype);
/// The `descr` of that, with its quotes.
std::string npy_descr(Dtype dtype);

}  // namespace stridepack::detail
