#include "numbers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace stridepack::numbers {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);
static_assert(std::endian::native == std::endian::little);

struct FloatFormat {
  int exponent_bits;
  int fraction_bits;
  Code finite_codes;
  bool unsigned_zero = false;

  [[nodiscard]] Code sign() const { return Code{1} << (exponent_bits + fraction_bits); }
};

FloatFormat format_of(Dtype dtype) {
  if (dtype == Dtype::float4_e2m1fn) return {2, 1, 8};
  if (dtype == Dtype::float6_e2m3fn) return {2, 3, 32};
  if (dtype == Dtype::float6_e3m2fn) return {3, 2, 32};
  if (dtype == Dtype::float8_e4m3fnuz) return {4, 3, 128, true};
  if (dtype == Dtype::float8_e5m2fnuz) return {5, 2, 128, true};
  if (dtype == Dtype::float8_e4m3fn) return {4, 3, 127};
  if (dtype == Dtype::float8_e5m2) return {5, 2, 31 << 2};
  if (dtype == Dtype::float16) return {5, 10, 31 << 10};
  if (dtype == Dtype::bfloat16) return {8, 7, 255 << 7};
  return {8, 10, 255 << 10};
}

bool is_signed_integer(Dtype dtype) { return dtype >= Dtype::int4 && dtype <= Dtype::int64; }

/// Two to the power of an integer's bits.
long double modulus(Dtype dtype) {
  return dtype == Dtype::bool_ ? 2 : 2 * static_cast<long double>(Code{1} << (bits(dtype) - 1));
}

Code low_bits(Dtype dtype, Code code) { return code & (~Code{0} >> (64 - bits(dtype))); }

std::optional<Code> encode_integer(Dtype dtype, long double value) {
  const long double least = is_signed_integer(dtype) ? -modulus(dtype) / 2 : 0;
  if (std::isnan(value) || value < least || value >= least + modulus(dtype)) return std::nullopt;
  const auto size = static_cast<Code>(std::abs(value));
  if (size != std::abs(value)) return std::nullopt;
  return low_bits(dtype, value < 0 ? -size : size);
}

std::optional<Code> encode_power(long double value, Overflow overflow) {
  if (std::isnan(value)) return 255;
  const std::vector<long double>& powers = ladder(Dtype::float8_e8m0fnu);
  Code code = 0;
  while (code < 255 && value >= 1.5L * powers[code]) ++code;
  if (value > 0 && code < 255) return code;
  if (overflow == Overflow::error) return std::nullopt;
  return overflow == Overflow::nan ? 255 : std::min<Code>(code, 254);
}

std::optional<Code> encode_narrow(Dtype dtype, long double value, Overflow overflow) {
  const FloatFormat format = format_of(dtype);
  const Code sign = std::signbit(value) ? format.sign() : 0;
  std::optional<Code> nan;
  if (bits(dtype) >= 8) nan = format.unsigned_zero ? format.sign() : sign | (format.sign() - 1);
  if (std::isnan(value)) return nan;

  const std::vector<long double>& values = ladder(dtype);
  const long double size = std::min(std::abs(value), values.back());
  Code code = std::lower_bound(values.data(), &values.back(), size) - values.data();
  if (code > 0) {
    const long double middle = (values[code - 1] + values[code]) / 2;
    if (size < middle || (size == middle && code % 2 == 1)) --code;
  }
  if (code == format.finite_codes && overflow == Overflow::error &&
      (std::isfinite(value) || !has_infinity(dtype))) {
    return std::nullopt;
  }
  if (code == format.finite_codes && !has_infinity(dtype)) {
    return overflow == Overflow::saturate ? sign | (code - 1) : nan;
  }
  return code == 0 && format.unsigned_zero ? 0 : sign | code;
}

}  // namespace

std::vector<Dtype> real_dtypes() {
  std::vector<Dtype> dtypes;
  for (int i = 0; i < dtype_count; ++i) {
    const auto dtype = static_cast<Dtype>(i);
    if (!name(dtype).starts_with("complex")) dtypes.push_back(dtype);
  }
  return dtypes;
}

bool is_float(Dtype dtype) { return dtype >= Dtype::float4_e2m1fn; }

bool has_infinity(Dtype dtype) { return name(dtype).find("fn") == std::string_view::npos; }

int bytes_of(Dtype dtype) { return std::max(bits(dtype) / 8, 1); }

const std::vector<long double>& ladder(Dtype dtype) {
  static std::array<std::vector<long double>, dtype_count> ladders;
  std::vector<long double>& values = ladders[static_cast<int>(dtype)];
  if (!values.empty()) return values;
  if (dtype == Dtype::float8_e8m0fnu) {
    for (int power = -127; power <= 128; ++power) values.push_back(std::ldexp(1.0L, power));
    return values;
  }
  const auto [exponent_bits, fraction_bits, finite_codes, unsigned_zero] = format_of(dtype);
  long double step =
      std::ldexp(1.0L, (unsigned_zero ? 1 : 2) - (1 << (exponent_bits - 1)) - fraction_bits);
  values.push_back(0);
  for (Code code = 0; code < finite_codes; ++code) {
    if (code >> fraction_bits > 1 && code % (1 << fraction_bits) == 0) step *= 2;
    values.push_back(values.back() + step);
  }
  return values;
}

long double decode(Dtype dtype, Code code) {
  code = low_bits(dtype, code);
  if (dtype == Dtype::bool_) return code != 0;
  if (!is_float(dtype)) {
    const auto value = static_cast<long double>(code);
    return is_signed_integer(dtype) && value >= modulus(dtype) / 2 ? value - modulus(dtype) : value;
  }
  if (dtype == Dtype::float64) return std::bit_cast<double>(code);
  if (bits(dtype) == 32) return std::bit_cast<float>(static_cast<std::uint32_t>(code));
  if (dtype == Dtype::float8_e8m0fnu) return code == 255 ? NAN : ladder(dtype)[code];

  const FloatFormat format = format_of(dtype);
  if (format.unsigned_zero && code == format.sign()) return -NAN;
  const Code size = code % format.sign();
  const bool infinite = size == format.finite_codes && has_infinity(dtype);
  const long double value = size < format.finite_codes ? ladder(dtype)[size]
                            : infinite                 ? INFINITY
                                                       : NAN;
  return size == code ? value : -value;
}

std::optional<Code> encode(Dtype dtype, long double value, Overflow overflow) {
  if (!is_float(dtype)) return encode_integer(dtype, value);
  if (dtype == Dtype::float64) return std::bit_cast<Code>(static_cast<double>(value));
  if (dtype == Dtype::float32) {
    const auto single = static_cast<float>(value);
    if (overflow == Overflow::error && std::isinf(single) != std::isinf(value)) return std::nullopt;
    return std::bit_cast<std::uint32_t>(single);
  }
  if (dtype == Dtype::float8_e8m0fnu) return encode_power(value, overflow);
  const std::optional<Code> code = encode_narrow(dtype, value, overflow);
  return code && dtype == Dtype::tfloat32 ? *code << 13 : code;
}

bool alike(Dtype dtype, Code a, Code b) {
  if (a == b) return true;
  const long double x = decode(dtype, a);
  const long double y = decode(dtype, b);
  return std::isnan(x) && std::isnan(y) && std::signbit(x) == std::signbit(y) &&
         (dtype != Dtype::tfloat32 || (a | b) % (1 << 13) == 0);
}

std::vector<std::byte> to_bytes(Dtype dtype, std::span<const Code> codes) {
  const int size = bytes_of(dtype);
  std::vector<std::byte> bytes(codes.size() * size);
  for (std::size_t i = 0; i < codes.size(); ++i) std::memcpy(&bytes[i * size], &codes[i], size);
  return bytes;
}

Code code_at(Dtype dtype, std::span<const std::byte> bytes, std::int64_t index) {
  Code code = 0;
  std::memcpy(&code, &bytes[index * bytes_of(dtype)], bytes_of(dtype));
  return code;
}

}  // namespace stridepack::numbers
