#pragma once

#include <cuda_runtime_api.h>

#include "cuda/launch.hpp"

namespace stridepack::detail::gpu {

/// Whether the code that the current device runs waits for earlier kernels by itself.
cudaError_t kernels_can_start_early(bool& can);

/// With `starts_early`, the blocks are scheduled while the kernel before them in the stream ends.
cudaError_t launch_kernel(const Launch& launch, bool starts_early, cudaStream_t stream);

}  // namespace stridepack::detail::gpu
