// The loop of every cast kernel, and its loads. Highway includes this once per target.
#if defined(STRIDEPACK_CAST_BLOCKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDEPACK_CAST_BLOCKS_INL
#undef STRIDEPACK_CAST_BLOCKS_INL
#else
#define STRIDEPACK_CAST_BLOCKS_INL
#endif

#include <algorithm>
#include <cstring>

#include "base/cache.hpp"
#include "kernels/cast/cast.hpp"
#include "kernels/widths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {

/// At any alignment.
template <class D>
HWY_INLINE hn::Vec<D> load_lanes(D d, const std::byte* from) {
  if constexpr (hn::MaxLanes(D()) == 1) {
    hn::TFromD<D> lane;
    std::memcpy(&lane, from, sizeof lane);
    return hn::Set(d, lane);
  } else {
    return hn::BitCast(d, hn::LoadU(hn::Repartition<std::uint8_t, D>(), lanes(from)));
  }
}

/// A `CastKernel`. `Block::cast` takes `cast_block_elements`, and marks the lanes of `refused` in
/// which a value does not fit. The last blocks overlap those before, so a tail needs no code.
template <class Block>
bool cast_blocks(std::byte* __restrict to, const std::byte* __restrict from, int64_t count) {
  auto refused = Block::none_refused();
  for (int64_t next = 0; next < count;) {
    for (int block = 0; block < Block::unroll; ++block, next += cast_block_elements) {
      const int64_t first = std::min(next, count - cast_block_elements);
      const std::byte* const source = from + first * Block::from_bytes;
      // This takes a fifth off casting 64 MiB of float32 to bfloat16, on a Zen 3.
      for (int64_t at = 0; at < cast_block_elements * Block::from_bytes; at += cache_line_bytes) {
        __builtin_prefetch(source + prefetch_ahead_bytes + at);
      }
      Block::cast(to + first * Block::to_bytes, source, refused);
    }
  }
  return Block::all_fitted(refused);
}

}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
