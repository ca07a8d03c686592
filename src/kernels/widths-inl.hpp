// Copies of one block, by width. Each touches exactly the block's bytes, at any alignment.
// Highway includes this once per target.
#if defined(STRIDEPACK_WIDTHS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDEPACK_WIDTHS_INL
#undef STRIDEPACK_WIDTHS_INL
#else
#define STRIDEPACK_WIDTHS_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "base/cache.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using std::int64_t;

inline std::uint8_t* lanes(std::byte* at) { return reinterpret_cast<std::uint8_t*>(at); }
inline const std::uint8_t* lanes(const std::byte* at) {
  return reinterpret_cast<const std::uint8_t*>(at);
}

/// The widest vector of bytes that the kernels use.
using Widest = hn::CappedTag<std::uint8_t, 32>;
inline constexpr int64_t widest_bytes = hn::MaxLanes(Widest());

template <int64_t bytes>
HWY_INLINE void copy_fixed(std::byte* to, const std::byte* from) {
  if constexpr (bytes >= 32 && widest_bytes == 32) {
    hn::StoreU(hn::LoadU(Widest(), lanes(from)), Widest(), lanes(to));
    if constexpr (bytes > 32) copy_fixed<bytes - 32>(to + 32, from + 32);
  } else {
    std::memcpy(to, from, bytes);
  }
}

template <int64_t width>
struct ExactWidth {
  static constexpr int64_t bytes = width;
  static constexpr int64_t unroll = 4;
  static HWY_INLINE void copy(std::byte* to, const std::byte* from, int64_t /*same*/) {
    copy_fixed<width>(to, from);
  }
};

/// From `half` to twice `half` bytes, as two moves that overlap.
template <int64_t half>
struct WidthBetween {
  static constexpr int64_t unroll = 2;
  static HWY_INLINE void copy(std::byte* to, const std::byte* from, int64_t bytes) {
    copy_fixed<half>(to, from);
    copy_fixed<half>(to + bytes - half, from + bytes - half);
  }
};

inline constexpr int64_t page_bytes = 4096;

/// Whether, going forwards, each load would share its place in a page with a store just before it.
/// The processor then holds the load back.
inline bool trails(const std::byte* to, const std::byte* from) {
  const auto ahead = reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from);
  return (ahead - 1) % page_bytes < 512;
}

/// At least 128 bytes.
HWY_NOINLINE inline void copy_backwards(std::byte* to, const std::byte* from, int64_t bytes) {
  copy_fixed<32>(to + bytes - 32, from + bytes - 32);
  for (int64_t end = bytes - 32 + bytes_to_boundary(to + bytes, 32); end > 128; end -= 128) {
    for (int64_t at = end - 32; at >= end - 128; at -= 32) copy_fixed<32>(to + at, from + at);
  }
  copy_fixed<128>(to, from);
}

/// Over 64 bytes. The stores between the two ends are aligned. The C library's memcpy is no
/// alternative: on a Zen 3 it takes 11 times as long for some distances between the two sides.
struct LongWidth {
  static constexpr int64_t unroll = 1;
  static HWY_INLINE void copy(std::byte* to, const std::byte* from, int64_t bytes) {
    if (bytes >= page_bytes && trails(to, from)) [[unlikely]] {
      copy_backwards(to, from, bytes);
      return;
    }
    copy_fixed<32>(to, from);
    int64_t at = 1 + bytes_to_boundary(to + 1, 32);
    for (; at <= bytes - 128; at += 128) copy_fixed<128>(to + at, from + at);
    if (at < bytes - 64) copy_fixed<64>(to + at, from + at);
    copy_fixed<64>(to + bytes - 64, from + bytes - 64);
  }
};

/// Any width, by a branch on its size.
struct AnyWidth {
  template <int64_t half = 32>
  static HWY_INLINE void copy(std::byte* to, const std::byte* from, int64_t bytes) {
    if (half == 32 && bytes > 64) {
      LongWidth::copy(to, from, bytes);
    } else if (half == 1 || bytes > half) {
      WidthBetween<half>::copy(to, from, bytes);
    } else if constexpr (half > 1) {
      copy<half / 2>(to, from, bytes);
    }
  }
};

/// Copies `Width::unroll` blocks, where `sides(i)` gives the destination and source of each. Narrow
/// blocks are all loaded first, which lets the compiler join the stores that are adjacent.
template <class Width, class Sides>
HWY_INLINE void copy_several(const Sides& sides, int64_t bytes) {
  if constexpr (std::is_same_v<Width, ExactWidth<4>> || std::is_same_v<Width, ExactWidth<8>>) {
    std::array<std::byte*, Width::unroll> to;
    std::array<hwy::UnsignedFromSize<Width::bytes>, Width::unroll> blocks;
    for (int64_t i = 0; i < Width::unroll; ++i) {
      to[i] = sides(i).first;
      std::memcpy(&blocks[i], sides(i).second, Width::bytes);
    }
    for (int64_t i = 0; i < Width::unroll; ++i) std::memcpy(to[i], &blocks[i], Width::bytes);
  } else {
#pragma GCC unroll 4
    for (int64_t i = 0; i < Width::unroll; ++i) {
      const auto [to, from] = sides(i);
      Width::copy(to, from, bytes);
    }
  }
}

/// The bytes that a later copy will write and read.
struct Coming {
  const std::byte* to = nullptr;
  const std::byte* from = nullptr;
};

/// Any width, one cache line of the destination at a time. With `stream`, whole lines are stored
/// past the cache. With `prefetch`, each line fetches one of what is coming.
template <bool stream, bool prefetch>
HWY_INLINE void copy_by_lines(std::byte* to, const std::byte* from, int64_t bytes,
                              Coming coming = {}) {
  // GCC 12 drops a call of any function that only prefetches, so these stay in line.
  int64_t at = std::min(bytes, bytes_to_boundary(to, cache_line_bytes));
  if (at != 0) {
    if (prefetch) __builtin_prefetch(coming.from), __builtin_prefetch(coming.to);
    AnyWidth::copy(to, from, at);
  }
  for (; at + cache_line_bytes <= bytes; at += cache_line_bytes) {
    if (prefetch) __builtin_prefetch(coming.from + at);
    if constexpr (stream) {
      for (int64_t i = 0; i < cache_line_bytes; i += widest_bytes) {
        hn::Stream(hn::LoadU(Widest(), lanes(from + at + i)), Widest(), lanes(to + at + i));
      }
    } else {
      if (prefetch) __builtin_prefetch(coming.to + at);
      copy_fixed<cache_line_bytes>(to + at, from + at);
    }
  }
  if (prefetch) __builtin_prefetch(coming.from + bytes - 1);
  if (at != bytes) {
    if (prefetch) __builtin_prefetch(coming.to + bytes - 1);
    AnyWidth::copy(to + at, from + at, bytes - at);
  }
}

/// Returns `choose.template operator()<bytes>()`, or null unless `bytes` is a power of two in
/// range.
template <int64_t least, int64_t most, class Choose>
auto with_power_of_two(int64_t bytes, const Choose& choose) {
  if constexpr (least < most) {
    if (bytes > least) return with_power_of_two<2 * least, most>(bytes, choose);
  }
  return bytes == least ? choose.template operator()<least>() : nullptr;
}

/// Returns `choose(Width())` for the copy that suits blocks of `bytes`.
template <int64_t power = 1, class Choose>
auto with_width(int64_t bytes, const Choose& choose) {
  if (bytes == power) return choose(ExactWidth<power>());
  if constexpr (power == 64) {
    return choose(LongWidth());
  } else {
    if (bytes >= 2 * power) return with_width<2 * power>(bytes, choose);
    if constexpr (power >= 4) {
      if (bytes == power + power / 4) return choose(ExactWidth<power + power / 4>());
      if (bytes != power + power / 2) return choose(WidthBetween<power>());
    }
    return choose(ExactWidth<power + power / 2>());
  }
}

}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
