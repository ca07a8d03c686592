// Vectors whose 16-byte halves lie apart in memory. Shuffles stay within a half, so a 32-byte
// vector does the work of two 16-byte ones. Highway includes this once per target.
//
// Declare an array of vectors with `{}`. On NEON, std::array's own constructor lacks the target's
// attributes, and g++ refuses to inline a vector's into it.
#if defined(STRIDEPACK_HALVES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDEPACK_HALVES_INL
#undef STRIDEPACK_HALVES_INL
#else
#define STRIDEPACK_HALVES_INL
#endif

#include <algorithm>
#include <array>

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

/// Stores the lower halves of all vectors one after the other, and then any upper halves.
template <class D, class Vector, std::size_t n>
HWY_INLINE void store_halves_apart(const std::array<Vector, n>& vectors, D d, std::byte* to) {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < n; ++i) {
    if constexpr (hn::MaxLanes(D()) == 16) {
      hn::StoreU(vectors[i], d, lanes(to + 16 * i));
    } else {
      // Store i joins halves 2i and 2i + 1 of that sequence.
      const Vector first = vectors[2 * i % n];
      const Vector second = vectors[(2 * i + 1) % n];
      const Vector joined = 2 * i + 1 < n ? hn::ConcatLowerLower(d, second, first)
                            : 2 * i < n   ? hn::ConcatUpperLower(d, second, first)
                                          : hn::ConcatUpperUpper(d, second, first);
      hn::StoreU(joined, d, lanes(to + 32 * i));
    }
  }
}

/// Interleaves n vectors in elements of `width` bytes, within each half: the results hold element
/// 0 of each input, then element 1 of each, and so on. It takes log2(n) rounds, each of which
/// zips vector i with vector i + n/2.
template <int64_t width, class D, class Vector, std::size_t n>
HWY_INLINE void interleave(D d, std::array<Vector, n>& vectors) {
  const hn::Repartition<hwy::UnsignedFromSize<std::min<int64_t>(width, 8)>, D> elements;
#pragma GCC unroll 4
  for (std::size_t round = 1; round < n; round *= 2) {
    const auto before = vectors;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < n / 2; ++i) {
      const auto a = hn::BitCast(elements, before[i]);
      const auto b = hn::BitCast(elements, before[i + n / 2]);
      vectors[2 * i] = hn::BitCast(d, hn::InterleaveLower(elements, a, b));
      vectors[2 * i + 1] = hn::BitCast(d, hn::InterleaveUpper(elements, a, b));
    }
  }
}

}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
