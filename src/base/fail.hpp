// Raising errors, and arithmetic that raises them.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <utility>

#include "stridepack/error.hpp"

namespace stridepack::detail {

template <class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code,
                                                 fmt::format_string<Values...> message,
                                                 Values... values) {
  throw Error(code, fmt::format(message, std::move(values)...));
}

inline std::int64_t checked_add(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    fail(ErrorCode::overflow, "{} + {} overflows 64 bits", a, b);
  }
  return sum;
}

inline std::int64_t checked_subtract(std::int64_t a, std::int64_t b) {
  std::int64_t difference = 0;
  if (__builtin_sub_overflow(a, b, &difference)) {
    fail(ErrorCode::overflow, "{} - {} overflows 64 bits", a, b);
  }
  return difference;
}

inline std::int64_t checked_multiply(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    fail(ErrorCode::overflow, "{} * {} overflows 64 bits", a, b);
  }
  return product;
}

inline void require_not_negative(std::int64_t value, const char* what) {
  if (value < 0) fail(ErrorCode::invalid_argument, "{} is negative: {}", what, value);
}

[[gnu::always_inline]] inline void require_positive(int value, const char* what) {
  if (value < 1) fail(ErrorCode::invalid_argument, "{} is not positive: {}", what, value);
}

}  // namespace stridepack::detail
