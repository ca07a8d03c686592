#include "kernels/transpose.hpp"

#include <algorithm>
#include <array>

#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/transpose.cpp"
#include <hwy/foreach_target.h>

#include "kernels/halves-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR
Transpose choose_tile_transpose(int64_t /*element_bytes*/) { return nullptr; }
#else
namespace {

// A square of n by n elements, 16 bytes a side, is transposed by log2(n) rounds, each of which
// interleaves row i with row i + n/2. A 32-byte vector holds two squares, one below the other in
// the source, so that each of its stores is whole.
template <int64_t width, class D>
HWY_INLINE void transpose_square(D d, std::byte* to, const std::byte* from, int64_t to_pitch,
                                 int64_t from_pitch) {
  constexpr int64_t n = 16 / width;
  const hn::Repartition<hwy::UnsignedFromSize<std::min<int64_t>(width, 8)>, D> elements;
  std::array<hn::Vec<decltype(elements)>, n> rows;
#pragma GCC unroll 16
  for (int64_t i = 0; i < n; ++i) {
    rows[i] = hn::BitCast(elements, load_halves(d, from + i * from_pitch, n * from_pitch));
  }
#pragma GCC unroll 4
  for (int64_t round = 1; round < n; round *= 2) {
    const auto before = rows;
#pragma GCC unroll 8
    for (int64_t i = 0; i < n / 2; ++i) {
      rows[2 * i] = hn::InterleaveLower(elements, before[i], before[i + n / 2]);
      rows[2 * i + 1] = hn::InterleaveUpper(elements, before[i], before[i + n / 2]);
    }
  }
#pragma GCC unroll 16
  for (int64_t i = 0; i < n; ++i) hn::StoreU(hn::BitCast(d, rows[i]), d, lanes(to + i * to_pitch));
}

template <int64_t width, class D>
void transpose_tiles(D d, const Matrix& matrix) {
  const auto [to, from, to_pitch, from_pitch, rows, columns] = matrix;
  constexpr int64_t square_columns = 16 / width;
  constexpr int64_t square_rows = hn::MaxLanes(D()) / width;
  constexpr int64_t tile_rows = 256 / width;
  constexpr int64_t tile_columns = 64 / width;
  for (int64_t left = 0; left < columns; left += tile_columns) {
    for (int64_t top = 0; top < rows; top += tile_rows) {
      for (int64_t c = left; c < std::min(left + tile_columns, columns); c += square_columns) {
        const int64_t column = std::min(c, columns - square_columns);
        for (int64_t r = top; r < std::min(top + tile_rows, rows); r += square_rows) {
          const int64_t row = std::min(r, rows - square_rows);
          transpose_square<width>(d, to + column * to_pitch + row * width,
                                  from + row * from_pitch + column * width, to_pitch, from_pitch);
        }
      }
    }
  }
}

template <int64_t width>
bool transpose(const Matrix& matrix) {
  if (std::min(matrix.rows, matrix.columns) * width < 16) return false;
  if (matrix.rows * width >= widest_bytes) {
    transpose_tiles<width>(Widest(), matrix);
  } else {
    transpose_tiles<width>(Narrow(), matrix);
  }
  return true;
}

}  // namespace

Transpose choose_tile_transpose(int64_t element_bytes) {
  switch (element_bytes) {
    case 1:
      return transpose<1>;
    case 2:
      return transpose<2>;
    case 4:
      return transpose<4>;
    case 8:
      return transpose<8>;
    case 16:
      return transpose<16>;
    default:
      return nullptr;
  }
}
#endif

}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_tile_transpose);

Transpose tile_transpose(std::int64_t element_bytes) {
  return STRIDEPACK_DISPATCH(choose_tile_transpose)(element_bytes);
}

}  // namespace stridepack::detail
#endif
