// Which of the tensors of a save one dtype is meant for.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stridepack/dtype.hpp"

namespace stridepack::detail {

/// An integer dtype is for all. A float is for the real floats, and a complex dtype for those and
/// the complex ones. Throws `invalid_argument` if that would change a quantized checkpoint, with
/// `by_name` as the front end's way to give dtypes by name.
std::vector<std::string> names_to_cast(const std::vector<std::pair<std::string, Dtype>>& tensors,
                                       Dtype wanted, std::string_view by_name);

}  // namespace stridepack::detail
