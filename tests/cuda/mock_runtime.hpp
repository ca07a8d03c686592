// Stands in for src/cuda/runtime.cpp. Kernels wait until `finish`, and then are simulated. A call
// that CUDA would not allow fails the test.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "cuda/rig.hpp"
#include "cuda/runtime.hpp"
#include "cuda/simulator.hpp"

struct CUstream_st {
  std::uint64_t id = 0;
  int device = 0;
  bool has_own_context = false;
};

namespace stridepack::support {

inline std::uint64_t address_of(const void* pointer) {
  return reinterpret_cast<std::uint64_t>(pointer);
}

struct MockCuda {
  using Launch = detail::gpu::Launch;
  using Location = detail::gpu::runtime::Location;

  struct Allocation {
    std::uint64_t bytes;
    Location location;  ///< Of its first byte.
    std::uint64_t id;
    std::shared_ptr<void> upload = nullptr;
  };

  struct Graph {
    std::vector<Launch> launches;
    std::vector<std::shared_ptr<const void>> held;
  };

  /// Makes CUDA know some memory. The device sees it `alias_shift` bytes further on.
  void add(std::span<const std::byte> memory, Location::Kind kind, int owner = 0,
           std::int64_t alias_shift = 0);
  /// Runs the kernels that wait on a stream, and returns the trace of the last.
  Trace finish(const CUstream_st& queue, const Simulation& how = {});
  /// Destroys the uploads, as cudaDeviceReset does. Later ones get the same addresses.
  void reset_device();
  [[nodiscard]] int live_uploads() const;

  std::mutex mutex;
  int device = 0;
  std::uint64_t context = 1;  ///< Device 0's. The next number is device 1's.
  std::int64_t device_threads = 0;
  bool reaches_pageable = false;
  std::uint64_t last_id = 100;
  std::map<std::uint64_t, Allocation> allocations;
  std::vector<Allocation> destroyed;
  std::map<std::uint64_t, std::vector<Launch>> waiting;  ///< By the stream's id.
  std::map<std::uint64_t, std::size_t> finished;
  std::vector<std::shared_ptr<CUevent_st>> events;
  cuda::Stream capturing = nullptr;
  Graph graph;
  std::string failing;  ///< The name of a function that throws.
  int calls = 0;
  int launches = 0;
  int uploads = 0;
  CUstream_st stream{1};
  Random random{1};
};

MockCuda& mock_cuda();

}  // namespace stridepack::support
