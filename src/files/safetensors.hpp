// The header of a safetensors file: its length in 8 bytes, and JSON.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "datatype/safetensors_dtypes.hpp"
#include "files/catalogue.hpp"

namespace stridepack::detail {

inline constexpr std::size_t json_length_bytes = 8;
inline constexpr std::string_view metadata_key = "__metadata__";
/// As in the reference implementation.
inline constexpr std::uint64_t max_json_bytes = 100'000'000;
/// An entry can take 10 times as much memory as it has text.
inline constexpr std::size_t max_metadata_entries = 1'000'000;

inline bool fills_bytes(const Layout& layout) {
  return layout.elements() % 8 * bits(layout.dtype()) % 8 == 0;
}

bool starts_as_safetensors(std::string_view start);
/// The bytes before the data. Throws unless they all lie in the file.
std::int64_t safetensors_header_size(std::string_view start, std::int64_t file_bytes);
Catalogue parse_safetensors(std::string_view header);

/// Throws `invalid_argument` if the format lacks the dtype, or the elements end inside a byte.
Layout safetensors_layout(Dtype dtype, const Shape& shape);

struct PlannedTensor;

/// Also sorts the tensors into the order of their data.
std::string safetensors_header(std::span<PlannedTensor> tensors, const Metadata& metadata);

}  // namespace stridepack::detail
