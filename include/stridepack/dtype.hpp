// The element types of tensors, and how an element is stored.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "stridepack/api.h"

namespace stridepack {

enum class Basic : std::uint8_t;

/// Numbers count bits. Elements under 8 bits are packed, lowest bits first.
enum class Dtype : std::uint8_t {
  bool_,
  bit,
  int4,
  int8,
  int16,
  int32,
  int64,
  uint4,
  uint8,
  uint16,
  uint32,
  uint64,
  float4_e2m1fn,
  float8_e4m3fn,
  float8_e5m2,
  float16,
  bfloat16,
  tfloat32,  ///< A `float32` that a cast rounds to 10 bits of fraction.
  float32,
  float64,
  complex32,
  complex64,
  complex128,
  float6_e2m3fn,
  float6_e3m2fn,
  float8_e4m3fnuz,
  float8_e5m2fnuz,
  float8_e8m0fnu,  ///< The powers of two from 2^-127 to 2^127, and NaN.
};
inline constexpr int dtype_count = static_cast<int>(Dtype::float8_e8m0fnu) + 1;

/// The name that NumPy, ml_dtypes and PyTorch use, where they have the type.
STRIDEPACK_API std::string_view name(Dtype dtype) noexcept;
STRIDEPACK_API int bits(Dtype dtype) noexcept;
/// The inverse of `name`, which also takes forms such as "bf16", "half" and "torch.float16", and
/// safetensors' names. Letter case is free, except that a code such as "i8" is refused, since NumPy
/// counts bytes there. Throws `invalid_argument`.
STRIDEPACK_API Dtype parse_dtype(std::string_view text);

/// The dtype with the same values as a predefined type, if there is one.
STRIDEPACK_API std::optional<Dtype> dtype_of(Basic basic) noexcept;

/// What a cast makes of a value beyond the range of a float type. Where the type has an infinity,
/// the first two give that.
enum class Overflow : std::uint8_t {
  saturate,  ///< The nearest value that the type has.
  nan,       ///< NaN, or a `value` error if the type has none.
  error,     ///< A `value` error. An infinity fits a type that has one.
};

/// How the elements of a view are stored. A copy reads and writes values, whatever the formats.
struct Format {
  constexpr Format(Dtype element = Dtype::uint8) noexcept : dtype(element) {}

  Dtype dtype;
  /// An element under 8 bits takes a whole byte. Its other bits are written as zeros, unless
  /// they are copied from the same format.
  bool padded = false;
  /// Each scalar is in the other byte order.
  bool swapped = false;
  /// The value is the negative, or the conjugate, of the stored float or complex number.
  bool negated = false;
  bool conjugated = false;

  /// The room that one element takes.
  [[nodiscard]] int storage_bits() const noexcept { return padded ? 8 : bits(dtype); }
  bool operator==(const Format&) const = default;
};

}  // namespace stridepack
