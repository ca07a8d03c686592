// The text form of datatypes. docs/notation.md has the grammar.
#pragma once

#include <string>
#include <string_view>

#include "stridepack/api.h"
#include "stridepack/datatype.hpp"

namespace stridepack {

/// Throws `syntax`, or the error of the constructor at fault, with a line and column.
STRIDEPACK_API Datatype parse(std::string_view text);

/// Text that `parse` turns back into the same constructors and arguments. A derived type that is
/// used more than once is named and printed once.
STRIDEPACK_API std::string to_string(const Datatype& type);

}  // namespace stridepack
