// Type signatures: the sequence of predefined types in a message, whatever its layout.
#pragma once

#include <cstdint>

#include "stridepack/api.h"
#include "stridepack/datatype.hpp"

namespace stridepack {

/// A hash of the predefined types in `count` items, in packed order. It does not depend on how the
/// type was spelled, on the machine or on the release. It detects mistakes, not forgeries.
STRIDEPACK_API std::uint64_t signature(const Datatype& type, std::int64_t count = 1);

/// The signature of the first `elements` elements of a run of items, which may end inside one.
/// It lets a receiver check a message that is shorter than its buffer.
STRIDEPACK_API std::uint64_t signature_of_elements(const Datatype& type, std::int64_t elements);

}  // namespace stridepack
