#include "datatype/dtypes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/fail.hpp"
#include "base/spelling.hpp"
#include "datatype/dtype_names.hpp"
#include "datatype/safetensors_dtypes.hpp"

namespace stridepack {
namespace {

/// A code that names one dtype if its number counts bytes, and another if it counts bits.
struct AmbiguousCode {
  std::string_view code;
  std::string_view in_bytes;
  std::string_view in_bits;
};

constexpr auto ambiguous_codes = std::to_array<AmbiguousCode>({
    {"i4", "int32", "int4"},
    {"i8", "int64", "int8"},
    {"u4", "uint32", "uint4"},
    {"u8", "uint64", "uint8"},
    {"f4", "float32", "float4_e2m1fn"},
    {"f8", "float64", "a float8 type such as float8_e4m3fn"},
});

/// A full name as NumPy or PyTorch spells it. `word` is in lower case.
std::optional<Dtype> dtype_of_library(std::string_view word) {
  for (const std::string_view prefix : {"torch.", "numpy.", "np."}) {
    if (!word.starts_with(prefix)) continue;
    word.remove_prefix(prefix.size());
    break;
  }
  if (word == "half") return Dtype::float16;
  if (word == "double") return Dtype::float64;
  for (int i = 0; i < dtype_count; ++i) {
    if (word == name(static_cast<Dtype>(i))) return static_cast<Dtype>(i);
  }
  return std::nullopt;
}

/// The narrow floats of which `word` gives only the width, as "fp8" and "float8" do.
std::vector<std::string_view> narrow_floats(std::string_view word) {
  std::vector<std::string_view> names;
  for (const detail::DtypeFacts& facts : detail::dtype_facts) {
    const std::string family = fmt::format("float{}_", facts.bits);
    if (facts.name.starts_with(family) &&
        (word == fmt::format("fp{}", facts.bits) || word == fmt::format("float{}", facts.bits))) {
      names.push_back(facts.name);
    }
  }
  return names;
}

}  // namespace

std::string_view name(Dtype dtype) noexcept { return detail::facts(dtype).name; }

int bits(Dtype dtype) noexcept { return detail::facts(dtype).bits; }

std::optional<Dtype> detail::find_dtype(std::string_view text) {
  for (const auto& [code, in_bytes, in_bits] : ambiguous_codes) {
    if (text != code) continue;
    fail(ErrorCode::invalid_argument,
         "{:?} is ambiguous: NumPy counts bytes and means {}, while others count bits and "
         "mean {}; give the full name",
         text, in_bytes, in_bits);
  }
  const std::string word = lower_case(text);
  for (const auto& [code, dtype] : safetensors_dtypes) {
    if (word == lower_case(code)) return dtype;
  }
  for (std::size_t i = 0; i < dtype_facts.size(); ++i) {
    const DtypeFacts& facts = dtype_facts[i];
    if (word == facts.name || word == facts.short_name) return static_cast<Dtype>(i);
  }
  return std::nullopt;
}

Dtype parse_dtype(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  text = text.substr(0, text.find_last_not_of(spaces) + 1);
  if (const auto dtype = detail::find_dtype(text)) return *dtype;
  const std::string word = detail::lower_case(text);
  if (const auto dtype = dtype_of_library(word)) return *dtype;
  const std::string_view last = std::string_view(word).substr(word.rfind('.') + 1);
  std::vector<std::string_view> names = narrow_floats(last);
  std::optional<std::string_view> meant;
  if (names.empty()) {
    for (const detail::DtypeFacts& facts : detail::dtype_facts) names.push_back(facts.name);
    meant = detail::closest(last, names);
  }
  detail::fail(ErrorCode::invalid_argument, "{:?} is not a dtype; {}", text.substr(0, 40),
               meant ? fmt::format("did you mean {}?", *meant)
                     : fmt::format("choose from {}", fmt::join(names, ", ")));
}

std::optional<Dtype> dtype_of(Basic basic) noexcept {
  static_assert(sizeof(long) == sizeof(std::int64_t));
  if (basic == Basic::long_) return Dtype::int64;
  if (basic == Basic::unsigned_long) return Dtype::uint64;
  for (int i = 0; i < dtype_count && basic != Basic::byte; ++i) {
    const auto dtype = static_cast<Dtype>(i);
    if (detail::facts(dtype).basic == basic && dtype != Dtype::tfloat32) return dtype;
  }
  return std::nullopt;
}

std::string detail::format_text(const Format& format) {
  return fmt::format("{}{}{}{}{}", format.padded ? "padded " : "",
                     format.swapped ? "byte-swapped " : "", format.negated ? "negated " : "",
                     format.conjugated ? "conjugated " : "", name(format.dtype));
}

}  // namespace stridepack
