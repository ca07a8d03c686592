// Looking at the errors that the library throws.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "stridepack/error.hpp"

namespace stridepack::support {

struct Refusal {
  std::optional<ErrorCode> code;  ///< Empty if nothing was thrown.
  std::string message = "nothing was thrown";

  /// Whether it has that code, and `words` in its message.
  [[nodiscard]] bool is(ErrorCode expected, std::string_view words = {}) const {
    return code == expected && message.find(words) != std::string::npos;
  }
};

template <class Call>
Refusal refusal(const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    return {error.code(), error.what()};
  }
  return {};
}

}  // namespace stridepack::support

/// Expects `expression` to throw an Error with `ErrorCode::code`, and `words` in its message.
#define EXPECT_REFUSED(expression, code, words)                                               \
  do {                                                                                        \
    const auto thrown = stridepack::support::refusal([&] { static_cast<void>(expression); }); \
    EXPECT_TRUE(thrown.is(stridepack::ErrorCode::code, words)) << thrown.message;             \
  } while (false)
