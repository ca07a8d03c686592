#include "notation/number.hpp"

#include <algorithm>
#include <charconv>
#include <string>
#include <system_error>

#include "base/fail.hpp"

namespace stridepack::detail {
namespace {

/// Without C's suffix, Fortran's named kind, or separators before groups of three digits.
std::string undecorated(std::string_view text) {
  std::string digits;
  for (std::size_t at = 0; (at = text.find_first_of("_'")) != std::string_view::npos;) {
    digits += text.substr(0, at);
    const bool underscore = text[at] == '_';
    text.remove_prefix(at + 1);
    if (underscore && !text.empty() && text[0] > '9' && text[0] != '_') return digits;
    if (std::min(text.find_first_not_of("0123456789"), text.size()) != 3) {
      fail(ErrorCode::syntax, "could end in a Fortran kind or in more digits: write plain digits");
    }
  }
  const std::size_t end = text.find_last_not_of("uUlL") + 1;
  return digits += text.size() - end <= 3 ? text.substr(0, end) : text;
}

}  // namespace

std::int64_t integer_literal(std::string_view digits, bool negative) {
  const bool hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  digits.remove_prefix(hexadecimal ? 2 : 0);
  std::string plain;
  if (!std::ranges::all_of(digits, [](char c) { return c >= '0' && c <= '9'; })) {
    // Hexadecimal digits after a separator would pass for a kind.
    const bool separated = hexadecimal && digits.find('_') != std::string_view::npos;
    plain = separated ? std::string(digits) : undecorated(digits);
    digits = plain;
  }
  std::uint64_t magnitude = 0;
  const char* const begin = digits.data();
  const char* const end = begin + digits.size();
  const auto [stop, error] = std::from_chars(begin, end, magnitude, hexadecimal ? 16 : 10);

  if (stop != end || digits.empty()) fail(ErrorCode::syntax, "is not an integer in plain digits");
  if (!hexadecimal && digits.size() > 1 && digits[0] == '0') {
    fail(ErrorCode::syntax,
         "has a leading zero, so it could be octal or follow a thousands separator: write plain "
         "decimal digits");
  }
  if (error != std::errc() || magnitude > std::uint64_t{INT64_MAX} + (negative ? 1 : 0)) {
    fail(ErrorCode::overflow, "overflows a signed 64-bit integer");
  }
  return static_cast<std::int64_t>(negative ? -magnitude : magnitude);
}

}  // namespace stridepack::detail
