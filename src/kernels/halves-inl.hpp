// Vectors whose 16-byte halves lie apart in memory. Shuffles stay within a half, so a 32-byte
// vector does the work of two 16-byte ones. Highway includes this once per target.
#if defined(STRIDEPACK_HALVES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDEPACK_HALVES_INL
#undef STRIDEPACK_HALVES_INL
#else
#define STRIDEPACK_HALVES_INL
#endif

#include "kernels/widths-inl.hpp"

#if HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {

using Narrow = hn::Full128<std::uint8_t>;

/// An upper half, if `D` has one, lies `distance` bytes after the lower.
template <class D>
HWY_INLINE hn::Vec<D> load_halves(D d, const std::byte* from, int64_t distance) {
  const auto lower = hn::LoadU(Narrow(), lanes(from));
  if constexpr (hn::MaxLanes(D()) == 16) {
    return lower;
  } else {
    return hn::Combine(d, hn::LoadU(Narrow(), lanes(from + distance)), lower);
  }
}

template <class D>
HWY_INLINE void store_halves(hn::Vec<D> vector, D d, std::byte* to, int64_t distance) {
  if constexpr (hn::MaxLanes(D()) == 16) {
    hn::StoreU(vector, d, lanes(to));
  } else {
    hn::StoreU(hn::LowerHalf(Narrow(), vector), Narrow(), lanes(to));
    hn::StoreU(hn::UpperHalf(Narrow(), vector), Narrow(), lanes(to + distance));
  }
}

}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
