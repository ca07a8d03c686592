// The facts about each dtype.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "stridepack/datatype.hpp"
#include "stridepack/dtype.hpp"

namespace stridepack::detail {

enum class NumberKind : std::uint8_t { logical, signed_integer, unsigned_integer, real, complex };

struct DtypeFacts {
  std::string_view name;
  std::string_view short_name;
  int bits;
  NumberKind kind;
  Basic basic;  ///< The predefined type that holds it, or else `byte`.

  /// The bits of the element, or of each part of a complex one.
  [[nodiscard]] constexpr int scalar_bits() const {
    return kind == NumberKind::complex ? bits / 2 : bits;
  }
  /// An element under 8 bits then takes a byte.
  [[nodiscard]] constexpr int padded_bytes() const { return (bits + 7) / 8; }
};

/// In the order of `Dtype`.
inline constexpr std::array<DtypeFacts, dtype_count> dtype_facts = {{
    {"bool", "bool", 8, NumberKind::logical, Basic::bool_},
    {"bit", "bit", 1, NumberKind::logical, Basic::byte},
    {"int4", "int4", 4, NumberKind::signed_integer, Basic::byte},
    {"int8", "int8", 8, NumberKind::signed_integer, Basic::int8},
    {"int16", "int16", 16, NumberKind::signed_integer, Basic::int16},
    {"int32", "int32", 32, NumberKind::signed_integer, Basic::int32},
    {"int64", "int64", 64, NumberKind::signed_integer, Basic::int64},
    {"uint4", "uint4", 4, NumberKind::unsigned_integer, Basic::byte},
    {"uint8", "uint8", 8, NumberKind::unsigned_integer, Basic::uint8},
    {"uint16", "uint16", 16, NumberKind::unsigned_integer, Basic::uint16},
    {"uint32", "uint32", 32, NumberKind::unsigned_integer, Basic::uint32},
    {"uint64", "uint64", 64, NumberKind::unsigned_integer, Basic::uint64},
    {"float4_e2m1fn", "e2m1", 4, NumberKind::real, Basic::byte},
    {"float8_e4m3fn", "e4m3fn", 8, NumberKind::real, Basic::byte},
    {"float8_e5m2", "e5m2", 8, NumberKind::real, Basic::byte},
    {"float16", "fp16", 16, NumberKind::real, Basic::float16},
    {"bfloat16", "bf16", 16, NumberKind::real, Basic::bfloat16},
    {"tfloat32", "tf32", 32, NumberKind::real, Basic::float32},
    {"float32", "fp32", 32, NumberKind::real, Basic::float32},
    {"float64", "fp64", 64, NumberKind::real, Basic::float64},
    {"complex32", "complex32", 32, NumberKind::complex, Basic::complex32},
    {"complex64", "complex64", 64, NumberKind::complex, Basic::complex64},
    {"complex128", "complex128", 128, NumberKind::complex, Basic::complex128},
    {"float6_e2m3fn", "e2m3", 6, NumberKind::real, Basic::byte},
    {"float6_e3m2fn", "e3m2", 6, NumberKind::real, Basic::byte},
    {"float8_e4m3fnuz", "e4m3fnuz", 8, NumberKind::real, Basic::byte},
    {"float8_e5m2fnuz", "e5m2fnuz", 8, NumberKind::real, Basic::byte},
    {"float8_e8m0fnu", "e8m0", 8, NumberKind::real, Basic::byte},
}};

constexpr const DtypeFacts& facts(Dtype dtype) {
  return dtype_facts[static_cast<std::size_t>(dtype)];
}

/// Whether flipping the top bit of a scalar negates each of its values.
constexpr bool is_negatable(Dtype dtype) {
  return facts(dtype).kind >= NumberKind::real && dtype != Dtype::float8_e4m3fnuz &&
         dtype != Dtype::float8_e5m2fnuz && dtype != Dtype::float8_e8m0fnu;
}

constexpr bool stores_values(const Format& format) {
  return !format.swapped && !format.negated && !format.conjugated;
}

/// Such as "byte-swapped float32".
std::string format_text(const Format& format);

}  // namespace stridepack::detail
