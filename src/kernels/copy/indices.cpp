// These loops are left to the compiler, which vectorises them for each instruction set.
#include "kernels/copy/indices.hpp"

#include <algorithm>

#include "base/pieces.hpp"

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

bool check_index_list(const Indices& indices, int64_t length) {
  return indices.visit([&](const auto* list) HWY_ATTR {
    uint64_t signs = 0;
#pragma GCC unroll 4
    for (int64_t i = 0; i < indices.count; ++i) {
      const auto index = static_cast<uint64_t>(int64_t{list[i]});
      signs |= (index + length) | (length - 1 - index);
    }
    return signs >> 63 == 0;
  });
}

bool check_index_order(const Indices& indices) {
  return indices.visit([&]<class Index>(const Index* list) HWY_ATTR {
    for (const auto [first, count] : Pieces(0, std::max<int64_t>(indices.count - 1, 0), 256)) {
      Index falls = 0;
      for (int64_t i = first; i < first + count; ++i)
        falls |= static_cast<Index>(list[i] >= list[i + 1]);
      if (falls != 0) return false;
    }
    return true;
  });
}

void scale_index_list(const Indices& indices, int64_t length, int64_t start, int64_t step,
                      int64_t* offsets) {
  indices.visit([=, count = indices.count](const auto* list) HWY_ATTR {
    for (int64_t i = 0; i < count; ++i) offsets[i] = start + position_of(list[i], length) * step;
  });
}

}  // namespace
}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(check_index_list);
HWY_EXPORT(check_index_order);
HWY_EXPORT(scale_index_list);

bool ascend(const Indices& indices) { return STRIDEPACK_DISPATCH(check_index_order)(indices); }

bool surely_inside(const Indices& indices, std::int64_t length) {
  return STRIDEPACK_DISPATCH(check_index_list)(indices, length);
}

void find_offsets(const Indices& indices, std::int64_t length, std::int64_t start,
                  std::int64_t step, std::int64_t* offsets) {
  STRIDEPACK_DISPATCH(scale_index_list)(indices, length, start, step, offsets);
}

}  // namespace stridepack::detail
#endif
