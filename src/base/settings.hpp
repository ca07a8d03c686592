// Settings from the environment.
#pragma once

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "base/fail.hpp"

namespace stridepack::detail {

/// `otherwise` if the variable is unset or empty. Throws `invalid_argument` unless it is a number
/// from 0 to `most`.
inline std::int64_t bytes_setting(const char* variable, std::int64_t otherwise, std::int64_t most) {
  const char* const setting = std::getenv(variable);
  const std::string_view text = setting != nullptr ? setting : "";
  if (text.empty()) return otherwise;
  std::int64_t bytes = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), bytes);
  if (error != std::errc() || stop != text.end() || bytes < 0 || bytes > most) {
    fail(ErrorCode::invalid_argument, "{} is '{}', not a number of bytes from 0 to {}", variable,
         text, most);
  }
  return bytes;
}

}  // namespace stridepack::detail
