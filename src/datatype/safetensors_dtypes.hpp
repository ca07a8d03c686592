// The dtypes that safetensors has, and its names for them.
#pragma once

#include <array>
#include <string_view>

#include "stridepack/dtype.hpp"

namespace stridepack::detail {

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

}  // namespace stridepack::detail
