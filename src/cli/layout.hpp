// The LAYOUT argument.
#pragma once

#include <string>

#include "stridepack/datatype.hpp"

namespace stridepack::cli {

/// `argument` is notation, or "@" and the path of a file that holds it. `hint` follows an
/// error in the former.
Datatype read_layout(const std::string& argument, const std::string& hint = {});

/// A last line for an error, if a file was named without "@".
std::string layout_file_hint(const std::string& path);

}  // namespace stridepack::cli
