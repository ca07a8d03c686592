// The names that users give dtypes, which the notation takes for predefined types too.
#pragma once

#include <optional>
#include <string_view>

#include "stridepack/dtype.hpp"

namespace stridepack::detail {

/// Throws `invalid_argument` for a code that could count either bytes or bits.
std::optional<Dtype> find_dtype(std::string_view text);

}  // namespace stridepack::detail
