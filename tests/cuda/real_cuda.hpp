// CUDA as the GPU tests and the benchmark call it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

namespace stridepack::support {

inline void check_cuda(cudaError_t result, int line = __builtin_LINE(),
                       const char* file = __builtin_FILE()) {
  if (result == cudaSuccess) return;
  throw std::runtime_error(std::string(file) + ":" + std::to_string(line) + ": " +
                           cudaGetErrorString(result));
}

inline std::shared_ptr<CUstream_st> new_stream() {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

inline std::shared_ptr<CUevent_st> new_event() {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreate(&event));
  return {event, cudaEventDestroy};
}

inline std::shared_ptr<std::byte> new_device_memory(std::int64_t bytes) {
  void* memory = nullptr;
  check_cuda(cudaMalloc(&memory, bytes));
  return {static_cast<std::byte*>(memory), cudaFree};
}

/// cudaMemcpy may return before the bytes have arrived.
inline void copy_now(void* to, std::span<const std::byte> from) {
  check_cuda(cudaMemcpy(to, from.data(), from.size(), cudaMemcpyDefault));
  check_cuda(cudaStreamSynchronize(nullptr));
}

}  // namespace stridepack::support
