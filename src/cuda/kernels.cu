// The kernels as CUDA runs them. Nothing else needs nvcc.
#include "cuda/kernels.hpp"

namespace stridepack::detail::gpu {
namespace {

/// It allows 64 registers. Left to itself, ptxas spills some kernels to fit more blocks.
constexpr int min_resident_blocks = 4;

template <class Slot>
struct Hardware {
  Slot* shared;

  template <class Word>
  __device__ static Word* global(Address address) {
    return static_cast<Word*>(__cvta_global_to_generic(address));
  }
  template <class Word>
  __device__ Word load(Address address) const {
    return *global<Word>(address);
  }
  template <class Word>
  __device__ void store(Address address, Word value) const {
    *global<Word>(address) = value;
  }
  __device__ Slot load_shared(uint32_t index) const { return shared[index]; }
  __device__ void store_shared(uint32_t index, Slot value) const { shared[index] = value; }
};

// Without __grid_constant__, each thread would copy the axes to local memory to index them.
template <class Kernel>
__global__ void __launch_bounds__(block_threads, min_resident_blocks)
    run_kernel(const __grid_constant__ typename Kernel::Parameters parameters) {
  static_assert(sizeof parameters <= 4096, "the limit for parameters that all drivers share");
  Hardware<typename Kernel::Slot> machine{};
  if constexpr (Kernel::shared_slots != 0) {
    __shared__ typename Kernel::Slot slots[Kernel::shared_slots];
    machine.shared = slots;
  }
#pragma unroll
  for (int phase = 0; phase < Kernel::phases; ++phase) {
    if (phase != 0) __syncthreads();
    Kernel::run(parameters, phase, blockIdx.x, threadIdx.x, machine);
  }
}

}  // namespace

cudaError_t launch_kernel(const Launch& launch, cudaStream_t stream) {
  cudaError_t result = cudaSuccess;
  with_kernel(launch, [&]<class Kernel>(Kernel, const typename Kernel::Parameters& parameters) {
    void* arguments[] = {const_cast<typename Kernel::Parameters*>(&parameters)};
    result = cudaLaunchKernel(run_kernel<Kernel>, dim3(launch.blocks), dim3(block_threads),
                              arguments, 0, stream);
  });
  return result;
}

}  // namespace stridepack::detail::gpu
