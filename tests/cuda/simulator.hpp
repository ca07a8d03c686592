// A GPU's grid, run on the host with the kernels' own code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "cuda/launch.hpp"
#include "support/random.hpp"

namespace stridepack::support {

struct Access {
  std::uint64_t address;
  std::uint64_t bytes;
};

struct Trace {
  std::int64_t blocks = 0;
  std::vector<Access> loads;
  std::vector<Access> stores;
  /// With `addresses_only`, the bytes of each store in turn.
  std::vector<std::byte> stored;
  // With `counts_traffic`. They hold for blocks in which all threads have the same work.
  std::int64_t load_sectors = 0;  ///< Of 32 bytes, summed over the accesses of whole warps.
  std::int64_t store_sectors = 0;
  int busiest_bank = 0;  ///< The most turns that an access to shared memory takes.
};

struct Simulation {
  /// Touches no memory: each byte reads as `imagined_byte` of its address.
  bool addresses_only = false;
  bool counts_traffic = false;
  std::vector<std::uint32_t> blocks = {};  ///< Empty for all of them.
};

std::byte imagined_byte(std::uint64_t address);

/// Blocks, and the threads in each phase, run in random order. Throws `std::runtime_error` for a
/// misaligned access, and for a byte of shared memory that is out of range, written twice, or read
/// without a write before the barrier.
Trace simulate(const detail::gpu::Launch& launch, Random& random, const Simulation& how = {});

}  // namespace stridepack::support
