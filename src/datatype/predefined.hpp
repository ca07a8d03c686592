// The facts about each predefined type.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "stridepack/datatype.hpp"

namespace stridepack::detail {

struct BasicFacts {
  std::string_view name;
  std::int64_t size;
  std::int64_t alignment;
  std::int64_t external_size;  ///< In external32. Never above `size`.
};

/// In the order of `Basic`. A complex type is aligned like its parts.
inline constexpr std::array<BasicFacts, basic_count> basic_facts = {{
    {"int8", 1, 1, 1},
    {"int16", 2, 2, 2},
    {"int32", 4, 4, 4},
    {"int64", 8, 8, 8},
    {"int128", 16, 16, 16},
    {"uint8", 1, 1, 1},
    {"uint16", 2, 2, 2},
    {"uint32", 4, 4, 4},
    {"uint64", 8, 8, 8},
    {"uint128", 16, 16, 16},
    {"float16", 2, 2, 2},
    {"bfloat16", 2, 2, 2},
    {"float32", 4, 4, 4},
    {"float64", 8, 8, 8},
    {"float128", 16, 16, 16},
    {"long_double", sizeof(long double), alignof(long double), 16},
    {"complex32", 4, 2, 4},
    {"complex64", 8, 4, 8},
    {"complex128", 16, 8, 16},
    {"long_double_complex", 2 * sizeof(long double), alignof(long double), 32},
    {"bool", sizeof(bool), alignof(bool), 1},
    {"char", 1, 1, 1},
    {"byte", 1, 1, 1},
    {"wchar", sizeof(wchar_t), alignof(wchar_t), 2},
    {"long", sizeof(long), alignof(long), 4},
    {"unsigned_long", sizeof(unsigned long), alignof(unsigned long), 4},
}};

constexpr const BasicFacts& facts(Basic basic) {
  return basic_facts[static_cast<std::size_t>(basic)];
}

}  // namespace stridepack::detail
