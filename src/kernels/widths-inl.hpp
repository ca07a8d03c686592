// Copies of one block, by width. Each touches exactly the block's bytes, at any alignment.
// Highway includes this once per target.
#if defined(STRIDEPACK_WIDTHS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDEPACK_WIDTHS_INL
#undef STRIDEPACK_WIDTHS_INL
#else
#define STRIDEPACK_WIDTHS_INL
#endif

#include <hwy/highway.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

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
  static constexpr int64_t unroll = 4;
  static HWY_INLINE void copy(std::byte* to, const std::byte* from, int64_t /*bytes*/) {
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

/// From here on the C library's memcpy repays its call.
inline constexpr int64_t memcpy_bytes = 4096;

/// Over 64 bytes. The stores between the two ends are aligned.
struct LongWidth {
  static constexpr int64_t unroll = 1;
  static HWY_INLINE void copy(std::byte* to, const std::byte* from, int64_t bytes) {
    if (bytes >= memcpy_bytes) {
      std::memcpy(to, from, bytes);
      return;
    }
    copy_fixed<32>(to, from);
    int64_t at = 32 - static_cast<int64_t>(reinterpret_cast<std::uintptr_t>(to) % 32);
    for (; at < bytes - 64; at += 64) copy_fixed<64>(to + at, from + at);
    copy_fixed<64>(to + bytes - 64, from + bytes - 64);
  }
};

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
