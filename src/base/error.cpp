#include "stridepack/error.hpp"

#include <fmt/format.h>

#include <cstddef>

#include "base/abridged.hpp"

namespace stridepack {

std::string detail::abridged(std::string_view text) {
  constexpr std::size_t most_bytes = 1000;
  constexpr std::size_t kept_bytes = 470;
  if (text.size() <= most_bytes) return std::string(text);
  const auto character_at = [&](std::size_t at) {
    for (int i = 0; i < 3 && is_continuation(text[at]); ++i) --at;
    return at;
  };
  const std::size_t gap = character_at(kept_bytes);
  const std::size_t rest = character_at(text.size() - kept_bytes);
  return fmt::format("{}[... {} bytes ...]{}", text.substr(0, gap), rest - gap, text.substr(rest));
}

Error::Error(ErrorCode code, const std::string& message)
    : std::runtime_error(detail::abridged(message)), code_(code) {}

}  // namespace stridepack
