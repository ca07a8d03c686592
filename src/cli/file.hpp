// The command opens its files as the library does.
#pragma once

#include "files/file.hpp"

namespace stridepack::cli {

using detail::File;
using detail::FileName;
using detail::is_standard_output;

}  // namespace stridepack::cli
