// Phrases that messages and reports share.
#pragma once

#include <fmt/format.h>

#include <string>

namespace stridepack::detail {

/// Such as "1 view" or "2 views". `plural` is for a noun that does not just add an s.
std::string counted(auto count, const char* noun, const char* plural = nullptr) {
  if (count != 1 && plural != nullptr) return fmt::format("{} {}", count, plural);
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace stridepack::detail
