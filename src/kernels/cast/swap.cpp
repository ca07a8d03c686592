#include "kernels/cast/swap.hpp"

#include <algorithm>

#define STRIDEPACK_WITH_AVX512
#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cast/swap.cpp"
#include <hwy/foreach_target.h>

#include "kernels/widths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {
namespace {

template <int64_t width, class D = hn::CappedTag<std::uint8_t, 64>>
void swap_scalars(std::byte* to, const std::byte* from, int64_t bytes) {
  constexpr int64_t vector_bytes = hn::MaxLanes(D());
  if constexpr (vector_bytes >= 16) {
    if (bytes >= vector_bytes) {
      const D d;
      const auto in_half = hn::And(hn::Iota(d, 0), hn::Set(d, 15));
      const auto reversed = hn::Xor(in_half, hn::Set(d, width - 1));
      const auto swap_vector = [&](int64_t at) HWY_ATTR {
        __builtin_prefetch(from + at + prefetch_ahead_bytes);
        hn::StoreU(hn::TableLookupBytes(hn::LoadU(d, lanes(from + at)), reversed), d,
                   lanes(to + at));
      };
#pragma GCC unroll 2
      for (int64_t at = 0; at < bytes - vector_bytes; at += vector_bytes) swap_vector(at);
      swap_vector(bytes - vector_bytes);
      return;
    }
  }
  if constexpr (vector_bytes > 16) {
    swap_scalars<width, hn::Half<D>>(to, from, bytes);
  } else {
    for (int64_t at = 0; at < bytes; at += width) {
      std::reverse_copy(from + at, from + at + width, to + at);
    }
  }
}

SwapBytes choose_swap_bytes(int64_t scalar_bytes) {
  return with_power_of_two<2, 16>(scalar_bytes,
                                  []<int64_t width>() { return &swap_scalars<width>; });
}

}  // namespace
}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_swap_bytes);

SwapBytes swap_bytes(std::int64_t scalar_bytes) {
  return STRIDEPACK_DISPATCH(choose_swap_bytes)(scalar_bytes);
}

}  // namespace stridepack::detail
#endif
