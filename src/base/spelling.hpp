// Names that users type, in which letter case is free and slips are expected.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace stridepack::detail {

/// Whatever the locale.
inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

/// The one of `candidates` that `word` is a slip of the fingers away from.
std::optional<std::string_view> closest(std::string_view word,
                                        std::span<const std::string_view> candidates);

}  // namespace stridepack::detail
