// What code needs to run both on a GPU and in the tests' simulation of one.
//
// A kernel is a struct with `Parameters`, a count of `phases`, an array of `shared_slots` of type
// `Slot`, and `run(parameters, phase, block, thread, machine)`. A barrier lies between phases, and
// only shared memory outlives it. The machine makes each access to data:
//
//     Word load<Word>(address)        void store(address, Word)
//     Slot load_shared(index)         void store_shared(index, Slot)
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define STRIDEPACK_PORTABLE __device__ __forceinline__
#define STRIDEPACK_UNROLL _Pragma("unroll")
#define STRIDEPACK_NO_UNROLL _Pragma("unroll 1")
#else
#define STRIDEPACK_PORTABLE inline
#define STRIDEPACK_UNROLL
#define STRIDEPACK_NO_UNROLL
#endif

namespace stridepack::detail::gpu {

using std::int64_t;
using std::uint32_t;
using std::uint64_t;

/// An address on the device. It wraps, since an origin may lie outside all memory.
using Address = uint64_t;

inline constexpr uint32_t block_threads = 256;
/// A thread starts this many loads before its first store, to cover the latency of memory.
inline constexpr int batch = 4;
inline constexpr uint32_t block_items = block_threads * batch;
inline constexpr int max_word_bytes = 16;

struct WithoutSharedMemory {
  using Slot = uint32_t;
  static constexpr int phases = 1;
  static constexpr uint32_t shared_slots = 0;
};

}  // namespace stridepack::detail::gpu
