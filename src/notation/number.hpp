// Integers as C, Fortran and Python write them.
#pragma once

#include <cstdint>
#include <string_view>

namespace stridepack::detail {

/// `digits` has no sign. Throws `syntax` or `overflow`, with a message that is to follow the text.
std::int64_t integer_literal(std::string_view digits, bool negative);

}  // namespace stridepack::detail
