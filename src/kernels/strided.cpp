#include "kernels/strided.hpp"

#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/strided.cpp"
#include <hwy/foreach_target.h>

#include "kernels/widths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {
namespace {

template <class Width>
void copy_grid(std::byte* to, const std::byte* from, const Grid& grid, int64_t rows,
               int64_t columns) {
  const auto [bytes, to_stride, from_stride, to_pitch, from_pitch] = grid;
  for (int64_t row = 0; row < rows; ++row) {
    std::byte* out = to + row * to_pitch;
    const std::byte* in = from + row * from_pitch;
    int64_t left = columns;
    for (; left >= Width::unroll; left -= Width::unroll) {
      for (int64_t i = 0; i < Width::unroll; ++i) {
        Width::copy(out + i * to_stride, in + i * from_stride, bytes);
      }
      out += Width::unroll * to_stride;
      in += Width::unroll * from_stride;
    }
    for (; left > 0; --left, out += to_stride, in += from_stride) Width::copy(out, in, bytes);
  }
}

}  // namespace

GridCopy choose_grid_copy(int64_t block_bytes) {
  return with_width(block_bytes, []<class Width>(Width) -> GridCopy { return copy_grid<Width>; });
}

}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_grid_copy);

GridCopy grid_copy(std::int64_t block_bytes) {
  return STRIDEPACK_DISPATCH(choose_grid_copy)(block_bytes);
}

}  // namespace stridepack::detail
#endif
