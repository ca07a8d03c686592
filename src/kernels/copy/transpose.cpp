#include "kernels/copy/transpose.hpp"

#include <algorithm>
#include <array>

#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy/transpose.cpp"
#include <hwy/foreach_target.h>

#include "kernels/halves-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR
Transpose choose_tile_transpose(int64_t /*element_bytes*/) { return nullptr; }
#else

/// A square is 16 bytes a side. A 32-byte vector holds two, one below the other in the source, so
/// that each of its stores is whole.
template <int64_t width, class D>
HWY_INLINE void transpose_square(D d, std::byte* to, const std::byte* from, int64_t to_pitch,
                                 int64_t from_pitch) {
  constexpr int64_t n = 16 / width;
  std::array<hn::Vec<D>, n> rows{};
#pragma GCC unroll 16
  for (int64_t i = 0; i < n; ++i) rows[i] = load_halves(d, from + i * from_pitch, n * from_pitch);
  interleave<width>(d, rows);
#pragma GCC unroll 16
  for (int64_t i = 0; i < n; ++i) hn::StoreU(rows[i], d, lanes(to + i * to_pitch));
}

/// The last square each way overlaps the one before, so a ragged edge needs no other code.
template <int64_t width, class D>
HWY_NOINLINE void transpose_squares(D d, const Matrix& tile) {
  const auto [to, from, to_pitch, from_pitch, rows, columns] = tile;
  constexpr int64_t square_columns = 16 / width;
  constexpr int64_t square_rows = hn::MaxLanes(D()) / width;
  for (int64_t left = 0; left < columns; left += square_columns) {
    const int64_t column = std::min(left, columns - square_columns);
    for (int64_t top = 0; top < rows; top += square_rows) {
      const int64_t row = std::min(top, rows - square_rows);
      transpose_square<width>(d, to + column * to_pitch + row * width,
                              from + row * from_pitch + column * width, to_pitch, from_pitch);
    }
  }
}

template <int64_t width>
void transpose_tile(const Matrix& tile) {
  if (tile.rows * width < widest_bytes) {
    transpose_squares<width>(Narrow(), tile);
    return;
  }
  transpose_squares<width>(Widest(), tile);
}

/// Cuts a matrix into tiles, down the source first. A tile at an edge grows inwards if it would be
/// smaller than a square.
template <int64_t width, class Visit>
HWY_INLINE void for_each_tile(const Matrix& matrix, int64_t tile_rows, int64_t tile_columns,
                              const Visit& visit) {
  const auto [to, from, to_pitch, from_pitch, rows, columns] = matrix;
  for (int64_t left = 0; left < columns; left += tile_columns) {
    const int64_t column = std::min(left, columns - 16 / width);
    for (int64_t top = 0; top < rows; top += tile_rows) {
      const int64_t row = std::min(top, rows - 16 / width);
      visit(Matrix{to + column * to_pitch + row * width, from + row * from_pitch + column * width,
                   to_pitch, from_pitch, std::min(tile_rows, rows - row),
                   std::min(tile_columns, columns - column)});
    }
  }
}

// Tile shapes, in bytes of a destination row and of a source row. Set by square matrices of 4 to
// 64 MiB on a Zen 3, where software prefetch gained nothing.
constexpr int64_t direct_to_bytes = 128;
constexpr int64_t direct_from_bytes = 1024;
constexpr int64_t staged_tile_bytes = 32768;

/// Rows this far apart compete for the same few sets of a first-level cache.
bool aliases(int64_t pitch, int64_t rows) { return pitch % 1024 == 0 && rows > 8; }

/// Goes through a buffer, so that on both sides each cache line is finished at once. That costs a
/// second pass, but serves any pitch, and allows streaming stores.
template <int64_t width>
HWY_NOINLINE void transpose_staged(const Matrix& matrix, bool stream) {
  constexpr int64_t tile_columns = std::max<int64_t>(64, 128 / width);
  constexpr int64_t row_bytes = staged_tile_bytes / tile_columns;
  constexpr int64_t strip_rows = widest_bytes / width;
  alignas(cache_line_bytes) std::array<std::byte, (row_bytes + cache_line_bytes) * tile_columns>
      buffer;
  // Short rows that touch in the destination leave as one, with no partial lines between them.
  const bool joined = matrix.to_pitch == matrix.rows * width && matrix.to_pitch <= row_bytes;
  const int64_t pitch = joined ? matrix.to_pitch : row_bytes + cache_line_bytes;
  for_each_tile<width>(matrix, row_bytes / width, tile_columns, [&](const Matrix& tile) HWY_ATTR {
    Matrix staged = tile;
    staged.to = buffer.data();
    staged.to_pitch = pitch;
    for_each_tile<width>(staged, strip_rows, tile_columns, transpose_tile<width>);
    const int64_t bytes = tile.rows * width * (joined ? tile.columns : 1);
    for (int64_t row = 0; row < (joined ? 1 : tile.columns); ++row) {
      std::byte* const to = tile.to + row * tile.to_pitch;
      if (stream) {
        copy_by_lines<true, false>(to, &buffer[row * pitch], bytes);
      } else {
        AnyWidth::copy(to, &buffer[row * pitch], bytes);
      }
    }
  });
}

template <int64_t width>
bool transpose(const Matrix& matrix, bool may_stream) {
  const auto [to, from, to_pitch, from_pitch, rows, columns] = matrix;
  if (std::min(rows, columns) * width < 16) return false;
  const bool stream = width > 1 && may_stream && rows * width >= 4 * cache_line_bytes &&
                      columns * width >= cache_line_bytes;
  // A direct tile has these source rows open at once. A square has these destination rows.
  const bool narrow = columns * width <= cache_line_bytes;
  const int64_t tile_rows = (narrow ? 8 : 1) * direct_to_bytes / width;
  if (stream || aliases(from_pitch, std::min(rows, tile_rows)) || aliases(to_pitch, 32 / width)) {
    transpose_staged<width>(matrix, stream);
  } else {
    for_each_tile<width>(matrix, tile_rows, direct_from_bytes / width, transpose_tile<width>);
  }
  return true;
}

Transpose choose_tile_transpose(int64_t element_bytes) {
  return with_power_of_two<1, 16>(element_bytes, []<int64_t width>() { return &transpose<width>; });
}
#endif

}  // namespace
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
