// The header of a safetensors file: its length in 8 bytes, and JSON.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "files/catalogue.hpp"

namespace stridepack::detail {

inline constexpr std::size_t json_length_bytes = 8;
inline constexpr std::string_view metadata_key = "__metadata__";
/// As in the reference implementation.
inline constexpr std::uint64_t max_json_bytes = 100'000'000;
/// An entry can take 10 times as much memory as it has text.
inline constexpr std::size_t max_metadata_entries = 1'000'000;

struct SafetensorsDtype {
  std::string_view code;
  Dtype dtype;
};

/// The reference writer stores tensors from the last of these to the first, which aligns them all.
inline constexpr auto safetensors_dtypes = std::to_array<SafetensorsDtype>({
    {"BOOL", Dtype::bool_},
    {"F4", Dtype::float4_e2m1fn},
    {"F6_E2M3", Dtype::float6_e2m3fn},
    {"F6_E3M2", Dtype::float6_e3m2fn},
    {"U8", Dtype::uint8},
    {"I8", Dtype::int8},
    {"F8_E5M2", Dtype::float8_e5m2},
    {"F8_E4M3", Dtype::float8_e4m3fn},
    {"F8_E8M0", Dtype::float8_e8m0fnu},
    {"F8_E4M3FNUZ", Dtype::float8_e4m3fnuz},
    {"F8_E5M2FNUZ", Dtype::float8_e5m2fnuz},
    {"I16", Dtype::int16},
    {"U16", Dtype::uint16},
    {"F16", Dtype::float16},
    {"BF16", Dtype::bfloat16},
    {"I32", Dtype::int32},
    {"U32", Dtype::uint32},
    {"F32", Dtype::float32},
    {"C64", Dtype::complex64},
    {"F64", Dtype::float64},
    {"I64", Dtype::int64},
    {"U64", Dtype::uint64},
});

inline bool fills_bytes(const Layout& layout) {
  return layout.elements() % 8 * bits(layout.dtype()) % 8 == 0;
}

bool starts_as_safetensors(std::string_view start);
/// The bytes before the data. Throws unless they all lie in the file.
std::int64_t safetensors_header_size(std::string_view start, std::int64_t file_bytes);
Catalogue parse_safetensors(std::string_view header);

/// Throws `invalid_argument` if the format lacks the dtype, or the elements end inside a byte.
Layout safetensors_layout(Dtype dtype, const Shape& shape);

/// A tensor that is to be saved.
struct TensorToSave {
  std::string_view name;
  const View* view;
  Layout stored;  ///< In C order without gaps, from offset 0.
  Dtype cast;     ///< The dtype of `stored`, or `tfloat32` for `float32`.
};

/// Also sorts the tensors into the order of their data.
std::string safetensors_header(std::vector<TensorToSave>& tensors, const Metadata& metadata);

}  // namespace stridepack::detail
