#include "kernels/copy/flagged.hpp"

#define STRIDEPACK_WITH_AVX512
#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy/flagged.cpp"
#include <hwy/foreach_target.h>

#include "kernels/widths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {
namespace {

template <int64_t width, bool repeats>
void copy_flagged(std::byte* to, const std::byte* from, const std::byte* flags, int64_t count) {
  int64_t done = 0;
#if HWY_TARGET == HWY_AVX3_DL
  // Elsewhere, Highway's masked store may write back what it leaves out.
  if constexpr (width <= 8) {
    using Lane = hwy::UnsignedFromSize<width>;
    using Mask = hn::Mask512<Lane>;
    const hn::ScalableTag<Lane> d;
    const hn::Rebind<std::uint8_t, decltype(d)> d8;
    constexpr int64_t step = hn::MaxLanes(d);
    Lane first = 0;
    std::memcpy(&first, from, width);
    for (; done + step <= count; done += step) {
      const auto set = hn::Ne(hn::LoadU(d8, lanes(flags + done)), hn::Zero(d8));
      const auto values = repeats
                              ? hn::Set(d, first)
                              : hn::LoadU(d, reinterpret_cast<const Lane*>(from + done * width));
      hn::BlendedStore(values, Mask{static_cast<decltype(Mask::raw)>(set.raw)}, d,
                       reinterpret_cast<Lane*>(to + done * width));
    }
  }
#endif
  // An element that is left out is stored here instead.
  std::array<std::byte, width> spare;
  const auto unused = reinterpret_cast<std::uintptr_t>(spare.data());
#pragma GCC unroll 4
  for (; done < count; ++done) {
    const std::uintptr_t set = -static_cast<std::uintptr_t>(flags[done] != std::byte{0});
    const std::uintptr_t distance = reinterpret_cast<std::uintptr_t>(to + done * width) - unused;
    copy_fixed<width>(reinterpret_cast<std::byte*>(unused + (distance & set)),
                      repeats ? from : from + done * width);
  }
}

FlaggedCopy choose_flagged_copy(int64_t element_bytes, bool repeats) {
  return with_power_of_two<1, 16>(element_bytes, [repeats]<int64_t width>() {
    return repeats ? copy_flagged<width, true> : copy_flagged<width, false>;
  });
}

}  // namespace
}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_flagged_copy);

FlaggedCopy flagged_copy(std::int64_t element_bytes, bool repeats) {
  return STRIDEPACK_DISPATCH(choose_flagged_copy)(element_bytes, repeats);
}

}  // namespace stridepack::detail
#endif
