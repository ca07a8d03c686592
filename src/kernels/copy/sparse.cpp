#include "kernels/copy/sparse.hpp"

#include <cstdlib>

#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy/sparse.cpp"
#include <hwy/foreach_target.h>

#include "kernels/widths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {
namespace {

/// How many blocks ahead it prefetches, into the first cache or from memory into the second. Set by
/// the faces of 64^3 to 256^3 doubles on a Zen 5, which take 0.9 and 0.45 of a plain loop's time.
constexpr int64_t near_blocks = 64;
constexpr int64_t cold_blocks = 256;

/// The hardware follows no stride across pages, and runs out of loads in flight. So each block
/// prefetches a later one on the sparser side: in its own row, or towards the end in the next.
template <class Width, bool twins>
void copy_sparse(std::byte* to, const std::byte* from, const SparseGrid& grid, int64_t rows,
                 int64_t columns) {
  const auto [bytes, to_stride, from_stride, to_pitch, from_pitch] = Grid(grid);
  const int64_t to_twin = grid.to_twin;
  const int64_t from_twin = grid.from_twin;
  const bool cold = grid.cold;
  const bool reads = std::abs(from_stride) >= std::abs(to_stride);
  // Unsigned, since prefetches may lie past the layout.
  using Address = std::uintptr_t;
  const auto base = reinterpret_cast<Address>(reads ? from : to);
  const Address stride = reads ? from_stride : to_stride;
  const Address pitch = reads ? from_pitch : to_pitch;
  const int64_t twin = reads ? from_twin : to_twin;
  // The higher twin starts the bytes that run on into the lower one of the next block.
  const Address first = std::max<int64_t>(twin, 0);
  const Address last = std::min<int64_t>(twin, 0) + bytes - 1;

  const auto copy_blocks = [&](int64_t row, int64_t begin, int64_t end, Address coming) {
    std::byte* out = to + (row * to_pitch + begin * to_stride);
    const std::byte* in = from + (row * from_pitch + begin * from_stride);
    for (int64_t at = 0; at < end - begin; ++at, coming += stride) {
      const auto* const low = reinterpret_cast<const void*>(coming + first);
      const auto* const high = reinterpret_cast<const void*>(coming + last);
      if (cold) {
        __builtin_prefetch(low, 0, 2), __builtin_prefetch(high, 0, 2);
      } else {
        __builtin_prefetch(low), __builtin_prefetch(high);
      }
      Width::copy(out + at * to_stride, in + at * from_stride, bytes);
      if constexpr (twins) {
        Width::copy(out + (at * to_stride + to_twin), in + (at * from_stride + from_twin), bytes);
      }
    }
  };
  const int64_t ahead = std::min(cold ? cold_blocks : near_blocks, columns);
  for (int64_t row = 0; row < rows; ++row) {
    copy_blocks(row, 0, columns - ahead, base + row * pitch + ahead * stride);
    copy_blocks(row, columns - ahead, columns, base + (row + 1) * pitch);
  }
}

SparseCopy choose_sparse_copy(const SparseGrid& grid) {
  return with_width(grid.block_bytes, [&]<class Width>(Width) -> SparseCopy {
    const bool twins = grid.to_twin != 0 || grid.from_twin != 0;
    return twins ? copy_sparse<Width, true> : copy_sparse<Width, false>;
  });
}

}  // namespace
}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_sparse_copy);

SparseCopy sparse_copy(const SparseGrid& grid) {
  const std::int64_t stride = std::max(std::abs(grid.to_stride), std::abs(grid.from_stride));
  if (grid.block_bytes >= 2 * cache_line_bytes || stride < 2 * cache_line_bytes) return nullptr;
  return STRIDEPACK_DISPATCH(choose_sparse_copy)(grid);
}

}  // namespace stridepack::detail
#endif
