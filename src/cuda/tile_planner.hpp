// Whether a nest is a transpose, and how it is cut into tiles.
#pragma once

#include "cuda/launch.hpp"
#include "cuda/nest.hpp"

namespace stridepack::detail::gpu {

/// Plans all of a nest, or returns false if tiles don't suit it. With a cast, its blocks are single
/// aligned elements.
bool plan_tiles(Launch& launch, const StrideNest& nest, const FloatCast* cast = nullptr);

}  // namespace stridepack::detail::gpu
