// The kernels as CUDA runs them. Nothing else needs nvcc.
#include "cuda/kernels.hpp"

namespace stridepack::detail::gpu {
namespace {

/// The first architecture with programmatic dependent launches.
#define STRIDEPACK_EARLY_START_ARCH 900

struct Hardware {
  unsigned char* shared;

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
  template <class Word>
  __device__ Word load_shared(uint32_t offset) const {
    return *reinterpret_cast<const Word*>(shared + offset);
  }
  template <class Word>
  __device__ void store_shared(uint32_t offset, Word value) const {
    *reinterpret_cast<Word*>(shared + offset) = value;
  }
};

// Without __grid_constant__, each thread would copy the axes to local memory to index them.
template <class Kernel>
__global__ void __launch_bounds__(block_threads, Kernel::resident_blocks)
    run_kernel(const __grid_constant__ typename Kernel::Parameters parameters) {
  static_assert(sizeof parameters <= 4096, "the limit for parameters that all drivers share");
#if __CUDA_ARCH__ >= STRIDEPACK_EARLY_START_ARCH
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  Hardware machine{};
  if constexpr (Kernel::shared_bytes != 0) {
    __shared__ alignas(max_word_bytes) unsigned char shared[Kernel::shared_bytes];
    machine.shared = shared;
  }
#pragma unroll
  for (int phase = 0; phase < Kernel::phases; ++phase) {
    if (phase != 0) __syncthreads();
    Kernel::run(parameters, phase, blockIdx.x, threadIdx.x, machine);
  }
}

}  // namespace

cudaError_t kernels_can_start_early(bool& can) {
  cudaFuncAttributes any{};
  const cudaError_t result =
      cudaFuncGetAttributes(&any, run_kernel<WordKernel<uint32_t, StridedMap<uint32_t>>>);
  can = 10 * any.ptxVersion >= STRIDEPACK_EARLY_START_ARCH;
  return result;
}

cudaError_t launch_kernel(const Launch& launch, bool starts_early, cudaStream_t stream) {
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{launch.blocks, block_threads, 0, stream, &early, starts_early};
  cudaError_t result = cudaSuccess;
  with_kernel(launch, [&]<class Kernel>(Kernel, const typename Kernel::Parameters& parameters) {
    void* arguments[] = {const_cast<typename Kernel::Parameters*>(&parameters)};
    result = cudaLaunchKernelExC(&config, reinterpret_cast<void*>(run_kernel<Kernel>), arguments);
  });
  return result;
}

}  // namespace stridepack::detail::gpu
