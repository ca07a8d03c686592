// The casts that a GPU serves.
#pragma once

#include <optional>

#include "cuda/cast_kernel.hpp"
#include "stridepack/dtype.hpp"

namespace stridepack::detail::gpu {

/// Empty unless both are real float types of at least a byte that have casts.
std::optional<FloatCast> find_cast(Dtype from, Dtype to, Overflow overflow);

}  // namespace stridepack::detail::gpu
