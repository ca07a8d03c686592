// The loop of every cast kernel, and its loads. Highway includes this once per target.
#if defined(STRIDEPACK_CAST_BLOCKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDEPACK_CAST_BLOCKS_INL
#undef STRIDEPACK_CAST_BLOCKS_INL
#else
#define STRIDEPACK_CAST_BLOCKS_INL
#endif

#include <cstring>

#include "base/cache.hpp"
#include "kernels/cast/cast.hpp"
#include "kernels/widths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {

// For a lambda that handles vectors.
#undef STRIDEPACK_IN_LINE
#define STRIDEPACK_IN_LINE HWY_ATTR __attribute__((always_inline))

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

template <class Vector>
HWY_INLINE void store_lanes(Vector v, std::byte* to) {
  if constexpr (hn::MaxLanes(hn::DFromV<Vector>()) == 1) {
    const auto lane = hn::GetLane(v);
    std::memcpy(to, &lane, sizeof lane);
  } else {
    const hn::Repartition<std::uint8_t, hn::DFromV<Vector>> d;
    hn::StoreU(hn::BitCast(d, v), d, lanes(to));
  }
}

/// A full vector of `Lane`, cut from the unsigned lanes that `make(at)` gives for the elements from
/// `at` on.
template <class Lane, class Make>
HWY_INLINE auto cut_lanes(int64_t at, const Make& make) {
  using D = hn::DFromV<decltype(make(at))>;
  if constexpr (sizeof(Lane) == sizeof(hn::TFromD<D>)) {
    return make(at);
  } else {
    const hn::Repartition<Lane, D> d;
    const auto lower = cut_lanes<hwy::MakeWide<Lane>>(at, make);
    const auto upper = cut_lanes<hwy::MakeWide<Lane>>(at + hn::MaxLanes(d) / 2, make);
    // Scalar Highway lacks this operation, and argument lookup finds it only if it is needed.
    return ConcatEven(d, hn::BitCast(d, upper), hn::BitCast(d, lower));
  }
}

/// Stores a block of such lanes.
template <class Lane, int64_t elements, class Make>
HWY_INLINE void store_cut(std::byte* to, const Make& make) {
  using D = hn::DFromV<decltype(make(0))>;
  constexpr int64_t made = hn::MaxLanes(D());
  constexpr int64_t step = made == 1 ? 1 : made * sizeof(hn::TFromD<D>) / sizeof(Lane);
#pragma GCC unroll 4
  for (int64_t at = 0; at < elements; at += step) {
    if constexpr (made == 1) {
      const auto lane = static_cast<Lane>(hn::GetLane(make(at)));
      std::memcpy(to + at * sizeof lane, &lane, sizeof lane);
    } else {
      store_lanes(cut_lanes<Lane>(at, make), to + at * sizeof(Lane));
    }
  }
}

/// From this many blocks on, one more repays starting the rest on a cache line.
inline constexpr int64_t min_aligned_blocks = 8;

/// A `CastKernel`. `Block::cast` takes `cast_block_elements`, and marks the lanes of `refused` in
/// which a value does not fit. The first and last blocks overlap the rest, so the ends need no
/// code.
template <class Block>
bool cast_blocks(std::byte* __restrict to, const std::byte* __restrict from, int64_t count) {
  constexpr int64_t to_bytes = Block::to_bytes;
  constexpr int64_t from_bytes = Block::from_bytes;
  constexpr int64_t block = cast_block_elements(to_bytes, from_bytes);
  const int64_t head = count < min_aligned_blocks * block ? 0
                       : to_bytes >= from_bytes
                           ? bytes_to_boundary(to, cache_line_bytes) / to_bytes
                           : bytes_to_boundary(from, cache_line_bytes) / from_bytes;
  const int64_t last = count - block;
  auto refused = Block::none_refused();
  // Up to three runs of blocks share the one inner loop: the head, the body and the tail.
  for (int64_t at = 0, stop = head == 0 ? last : 0;; stop = last) {
    do {
      // This takes a fifth off casting 64 MiB of float32 to bfloat16, on a Zen 3.
      for (int64_t line = 0; line < block * from_bytes; line += cache_line_bytes) {
        __builtin_prefetch(from + at * from_bytes + prefetch_ahead_bytes + line);
      }
      // This takes a sixth off 32 MiB of bytes on a Zen 5, and gains wider elements nothing.
      if (to_bytes == 1 && from_bytes == 1) __builtin_prefetch(to + at + prefetch_ahead_bytes);
      Block::cast(to + at * to_bytes, from + at * from_bytes, refused);
      at += block;
    } while (at <= stop);
    if (at == count) return Block::all_fitted(refused);
    at = stop == last ? last : head;
  }
}

}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
