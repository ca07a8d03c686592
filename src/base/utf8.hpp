// Characters from and to UTF-8.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stridepack::detail {

inline constexpr std::uint32_t last_code_point = 0x10FFFF;

inline bool is_continuation(char c) { return (c & 0xC0) == 0x80; }
inline bool is_surrogate(std::uint32_t code_point) { return code_point >> 11 == 0xD800 >> 11; }

/// Removes the first character of `text`, which is not empty, and returns it, unless it is not
/// UTF-8.
inline std::optional<std::uint32_t> take_code_point(std::string_view& text) {
  const auto lead = static_cast<std::uint8_t>(text[0]);
  const auto ones = static_cast<std::size_t>(std::countl_one(lead));
  const std::size_t length = ones == 0 ? 1 : ones;
  if (ones == 1 || length > 4 || length > text.size()) return std::nullopt;
  std::uint32_t code_point = lead & (0x7FU >> ones);
  for (const char c : text.substr(1, length - 1)) {
    if (!is_continuation(c)) return std::nullopt;
    code_point = code_point << 6 | (c & 0x3F);
  }
  constexpr std::array<std::uint32_t, 4> least = {0, 0x80, 0x800, 0x10000};
  if (code_point < least[length - 1] || code_point > last_code_point || is_surrogate(code_point)) {
    return std::nullopt;
  }
  text.remove_prefix(length);
  return code_point;
}

inline std::optional<std::uint32_t> first_code_point(std::string_view text) {
  return take_code_point(text);
}

inline void append_code_point(std::string& text, std::uint32_t code_point) {
  const int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
  const std::uint32_t marker = more == 0 ? 0 : 0xFF80U >> more;
  text += static_cast<char>(marker | code_point >> (6 * more));
  for (int i = more - 1; i >= 0; --i)
    text += static_cast<char>(0x80 | (code_point >> (6 * i) & 0x3F));
}

}  // namespace stridepack::detail
