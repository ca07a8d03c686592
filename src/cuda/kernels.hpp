#pragma once

#include <cuda_runtime_api.h>

#include "cuda/launch.hpp"

namespace stridepack::detail::gpu {

cudaError_t launch_kernel(const Launch& launch, cudaStream_t stream);

}  // namespace stridepack::detail::gpu
