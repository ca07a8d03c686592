// A picture of which bytes a datatype moves, and in what order.
#pragma once

#include <cstdint>
#include <string>

#include "stridepack/api.h"
#include "stridepack/datatype.hpp"

namespace stridepack {

/// An SVG image of the memory of `count` items, under 200 kB for any layout. It compiles the type.
STRIDEPACK_API std::string to_svg(const Datatype& type, std::int64_t count = 1);

}  // namespace stridepack
