// The LAYOUT argument.
#pragma once

#include <string>

#include "stridepack/datatype.hpp"

namespace stridepack::cli {

/// `argument` is notation, or "@" and the path of a file that holds it.
Datatype read_layout(const std::string& argument);

}  // namespace stridepack::cli
