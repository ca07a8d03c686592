// What code needs to run both on a GPU and in the tests' simulation of one.
//
// A kernel is a struct with `Parameters`, counts of `phases` and `shared_bytes`, and
// `run(parameters, phase, block, thread, machine)`. Its registers are limited so that
// `resident_blocks` fit in a multiprocessor. A barrier lies between phases, and only shared memory
// outlives it. The machine makes each access to data:
//
//     Word load<Word>(address)          void store(address, Word)
//     Word load_shared<Word>(offset)    void store_shared(offset, Word)
#pragma once

#include <bit>
#include <cstdint>
#include <tuple>

#include "kernels/direction.hpp"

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

inline constexpr uint32_t warp_threads = 32;
inline constexpr uint32_t block_threads = 256;
inline constexpr uint32_t max_word_bytes = 16;

/// One value for each side.
template <class Value>
struct Sides {
  Value from{};
  Value to{};
};

template <class Value>
constexpr Sides<Value> as_sides(Direction direction, Value memory, Value packed) {
  const auto [to, from] = to_and_from(direction, memory, packed);
  return {from, to};
}

/// The widest word that divides each number in an OR of them.
constexpr uint32_t widest_word(uint64_t alignment_bits) {
  return uint32_t{1} << std::countr_zero(alignment_bits | max_word_bytes);
}

template <uint32_t bytes>
using WordOf =
    std::tuple_element_t<std::countr_zero(bytes),
                         std::tuple<std::uint8_t, std::uint16_t, uint32_t, uint64_t, __uint128_t>>;

/// Calls `visit` with a word of `bytes`, which is a power of 2 from `least` to `most`.
template <uint32_t least = 1, uint32_t most = max_word_bytes, class Visit>
constexpr void with_word(uint32_t bytes, const Visit& visit) {
  if constexpr (least < most) {
    if (bytes > least) return with_word<2 * least, most>(bytes, visit);
  }
  visit(WordOf<least>{});
}

struct WithoutSharedMemory {
  static constexpr int phases = 1;
  static constexpr uint32_t shared_bytes = 0;
};

}  // namespace stridepack::detail::gpu
