// These loops are left to the compiler, which vectorises them for each instruction set.
#include "kernels/copy/indices.hpp"

#define STRIDEPACK_WITH_AVX512
#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy/indices.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {
namespace {

using std::int64_t;
using std::uint64_t;

template <class Index>
HWY_INLINE bool all_inside(const Index* indices, int64_t count, uint64_t length) {
  uint64_t signs = 0;
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) {
    const auto index = static_cast<uint64_t>(int64_t{indices[i]});
    signs |= (index + length) | (length - 1 - index);
  }
  return signs >> 63 == 0;
}

bool check_index_list(const Indices& indices, int64_t length) {
  return indices.wide
             ? all_inside(static_cast<const int64_t*>(indices.data), indices.count, length)
             : all_inside(static_cast<const std::int32_t*>(indices.data), indices.count, length);
}

template <class Index>
HWY_INLINE void scale_indices(const Index* indices, int64_t count, int64_t length, int64_t start,
                              int64_t step, int64_t* HWY_RESTRICT offsets) {
  for (int64_t i = 0; i < count; ++i) offsets[i] = start + position_of(indices[i], length) * step;
}

void scale_index_list(const Indices& indices, int64_t length, int64_t start, int64_t step,
                      int64_t* offsets) {
  if (indices.wide) {
    scale_indices(static_cast<const int64_t*>(indices.data), indices.count, length, start, step,
                  offsets);
  } else {
    scale_indices(static_cast<const std::int32_t*>(indices.data), indices.count, length, start,
                  step, offsets);
  }
}

}  // namespace
}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(check_index_list);
HWY_EXPORT(scale_index_list);

bool surely_inside(const Indices& indices, std::int64_t length) {
  return STRIDEPACK_DISPATCH(check_index_list)(indices, length);
}

void find_offsets(const Indices& indices, std::int64_t length, std::int64_t start,
                  std::int64_t step, std::int64_t* offsets) {
  STRIDEPACK_DISPATCH(scale_index_list)(indices, length, start, step, offsets);
}

}  // namespace stridepack::detail
#endif
