// The header of a safetensors file: its length in 8 bytes, and JSON.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "files/catalogue.hpp"

namespace stridepack::detail {

bool starts_as_safetensors(std::string_view start);
std::int64_t safetensors_header_size(std::string_view start, std::int64_t file_bytes);
Catalogue parse_safetensors(std::string_view header, std::int64_t file_bytes);

/// Throws `invalid_argument` if the format lacks the dtype, or the elements end inside a byte.
Layout safetensors_layout(Dtype dtype, const Shape& shape);

/// A tensor that is to be saved.
struct Outgoing {
  std::string_view name;
  const View* view;
  Layout stored;  ///< In C order without gaps, from offset 0.
  Dtype cast;     ///< The dtype of `stored`, or `tfloat32` for `float32`.
};

/// Also sorts the tensors into the order of their data.
std::string safetensors_header(std::vector<Outgoing>& tensors, const Metadata& metadata);

}  // namespace stridepack::detail
