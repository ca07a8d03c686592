#include "kernels/copy/transpose.hpp"

#include <algorithm>
#include <array>
#include <type_traits>

#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy/transpose.cpp"
#include <hwy/foreach_target.h>

#include "kernels/halves-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR
TileTranspose choose_tile_transpose(int64_t /*element_bytes*/) { return nullptr; }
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

/// A `Width` is this for elements that go by squares, and a plain number for wider ones.
template <int64_t width>
using Fixed = std::integral_constant<int64_t, width>;

template <int64_t width>
void transpose_tile(Fixed<width> /*same*/, const Matrix& tile) {
  if (tile.rows * width < widest_bytes) {
    transpose_squares<width>(Narrow(), tile);
    return;
  }
  transpose_squares<width>(Widest(), tile);
}

void transpose_tile(int64_t width, const Matrix& tile) {
  const auto [to, from, to_pitch, from_pitch, rows, columns] = tile;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      AnyWidth::copy(to + column * to_pitch + row * width, from + row * from_pitch + column * width,
                     width);
    }
  }
}

/// Cuts a matrix into tiles, down the source first. A tile at an edge grows inwards if it would be
/// smaller than a square.
template <class Visit>
HWY_INLINE void for_each_tile(int64_t width, const Matrix& matrix, int64_t tile_rows,
                              int64_t tile_columns, const Visit& visit) {
  const auto [to, from, to_pitch, from_pitch, rows, columns] = matrix;
  const int64_t square = 16 / width;
  for (int64_t left = 0; left < columns; left += tile_columns) {
    const int64_t column = std::min(left, columns - square);
    for (int64_t top = 0; top < rows; top += tile_rows) {
      const int64_t row = std::min(top, rows - square);
      visit(Matrix{to + column * to_pitch + row * width, from + row * from_pitch + column * width,
                   to_pitch, from_pitch, std::min(tile_rows, rows - row),
                   std::min(tile_columns, columns - column)});
    }
  }
}

template <class Width>
HWY_INLINE void transpose_tiles(Width width, const Matrix& matrix, int64_t tile_rows,
                                int64_t tile_columns) {
  for_each_tile(width, matrix, tile_rows, tile_columns,
                [width](const Matrix& tile) HWY_ATTR { transpose_tile(width, tile); });
}

// Tile shapes, in bytes of a destination row and of a source row. Set by square matrices of 4 to
// 64 MiB on a Zen 3.
constexpr int64_t direct_to_bytes = 128;
constexpr int64_t direct_from_bytes = 1024;
constexpr int64_t staged_tile_bytes = 32768;
constexpr int64_t max_staged_columns = 128;
/// Staged tiles lie side by side in a panel with source rows this long, which memory delivers
/// faster than a tile's. Prefetching those halves the time for 16 to 64 MiB on a Zen 5.
constexpr int64_t panel_from_bytes = 1024;
/// Prefetches and stores take turns this often, so that the waits for both overlap.
constexpr int64_t turn_bytes = 512;

constexpr int64_t staged_columns(int64_t width) {
  return width == 1 ? max_staged_columns : std::min<int64_t>(64, panel_from_bytes / width);
}
constexpr int64_t staged_rows(int64_t width) {
  return staged_tile_bytes / (staged_columns(width) * width);
}

/// Rows this far apart compete for the same few sets of a first-level cache.
bool aliases(int64_t pitch, int64_t rows) { return pitch % 1024 == 0 && rows > 8; }

/// Fetches the source of a panel into the second-level cache, row by row, some lines at a time.
struct PanelPrefetch {
  HWY_INLINE void advance(int64_t lines) {
    for (; lines > 0 && rows > 0; --lines) {
      __builtin_prefetch(row + std::min(at, row_bytes - 1), 0, 2);
      at += cache_line_bytes;
      if (at < row_bytes + cache_line_bytes) continue;
      at = 0;
      if (--rows > 0) row += pitch;
    }
  }

  const std::byte* row;
  int64_t pitch;
  int64_t rows;
  int64_t row_bytes;
  int64_t at;
};

/// From the buffer to the destination.
struct Runs {
  std::byte* to;
  const std::byte* from;
  int64_t to_pitch;
  int64_t from_pitch;
  int64_t count;
  int64_t bytes;
};

HWY_NOINLINE void store_near(Runs runs) {
  for (int64_t run = 0; run < runs.count; ++run) {
    AnyWidth::copy(runs.to + run * runs.to_pitch, runs.from + run * runs.from_pitch, runs.bytes);
  }
}

HWY_NOINLINE void store_far(Runs runs, bool stream, PanelPrefetch& progress) {
  PanelPrefetch next = progress;
  for (int64_t run = 0; run < runs.count; ++run) {
    for (int64_t at = 0, bytes = 0; at < runs.bytes; at += bytes) {
      std::byte* const out = runs.to + run * runs.to_pitch + at;
      const std::byte* const in = runs.from + run * runs.from_pitch + at;
      bytes = std::min(runs.bytes - at, turn_bytes + bytes_to_boundary(out, cache_line_bytes));
      next.advance(bytes / cache_line_bytes + 2);
      stream ? copy_by_lines<true, false>(out, in, bytes) : AnyWidth::copy(out, in, bytes);
    }
  }
  progress = next;
}

template <class Width>
HWY_NOINLINE void transpose_panel(Width width, const Matrix& panel, bool stream,
                                  PanelPrefetch next) {
  alignas(cache_line_bytes)
      std::array<std::byte, staged_tile_bytes + max_staged_columns * cache_line_bytes>
          buffer;
  const int64_t columns = staged_columns(width);
  // Short rows that touch in the destination leave as one, with no partial lines between them.
  const bool joined = panel.to_pitch == panel.rows * width;
  const int64_t pitch = joined ? panel.to_pitch : staged_rows(width) * width + cache_line_bytes;
  for_each_tile(width, panel, panel.rows, columns, [&](const Matrix& tile) HWY_ATTR {
    Matrix staged = tile;
    staged.to = buffer.data();
    staged.to_pitch = pitch;
    transpose_tiles(width, staged, width > 16 ? tile.rows : widest_bytes / width, columns);
    const Runs runs{tile.to,
                    buffer.data(),
                    tile.to_pitch,
                    pitch,
                    joined ? 1 : tile.columns,
                    tile.rows * width * (joined ? tile.columns : 1)};
    stream || next.rows != 0 ? store_far(runs, stream, next) : store_near(runs);
  });
}

/// Goes through a buffer, so that on both sides each cache line is finished at once. That costs a
/// second pass, but serves any pitch, and allows streaming stores.
template <class Width>
void transpose_staged(Width width, Matrix matrix, const CacheHints& hints) {
  const int64_t rows = staged_rows(width);
  int64_t columns = hints.prefetch ? panel_from_bytes / width : staged_columns(width);
  // What is left of such rows would be read in pieces that are too short.
  if (hints.prefetch && matrix.columns < 2 * columns) columns = matrix.columns;
  const Matrix coming{nullptr,
                      hints.next_from,
                      0,
                      matrix.from_pitch,
                      hints.next_from == nullptr ? 0 : std::min(rows, matrix.rows),
                      std::min(columns, matrix.columns)};
  // The rows before the destination's first whole line go first, so that panels meet between lines.
  const int64_t head = bytes_to_boundary(matrix.to, cache_line_bytes) / width;
  if (hints.stream && head != 0 && matrix.to_pitch % cache_line_bytes == 0 && matrix.rows > rows) {
    Matrix band = matrix;
    band.rows = std::max(head, 16 / width);
    transpose_tiles(width, band, band.rows, direct_from_bytes / width);
    matrix.to += head * width;
    matrix.from += head * matrix.from_pitch;
    matrix.rows -= head;
  }
  Matrix due{};
  const auto before = [&](const Matrix& next) HWY_ATTR {
    const PanelPrefetch ahead{next.from, next.from_pitch, hints.prefetch ? next.rows : 0,
                              next.columns * width, 0};
    if (due.rows != 0) transpose_panel(width, due, hints.stream, ahead);
    due = next;
  };
  for_each_tile(width, matrix, rows, columns, before);
  before(coming);
}

/// Shorter rows have too many partial lines.
bool suits_streaming(int64_t width, const Matrix& matrix) {
  return matrix.rows * width >= 4 * cache_line_bytes && matrix.columns * width >= cache_line_bytes;
}

template <int64_t width>
bool transpose(const Matrix& matrix, int64_t /*element_bytes*/, CacheHints hints) {
  const auto [to, from, to_pitch, from_pitch, rows, columns] = matrix;
  if (std::min(rows, columns) * width < 16) return false;
  hints.stream = hints.stream && suits_streaming(width, matrix);
  // A direct tile has these source rows open at once. A square has these destination rows.
  const bool narrow = columns * width <= cache_line_bytes;
  const int64_t tile_rows = (narrow ? 8 : 1) * direct_to_bytes / width;
  if (hints.stream || aliases(from_pitch, std::min(rows, tile_rows)) ||
      aliases(to_pitch, 32 / width)) {
    transpose_staged(Fixed<width>(), matrix, hints);
  } else {
    transpose_tiles(Fixed<width>(), matrix, tile_rows, direct_from_bytes / width);
  }
  return true;
}

bool transpose_wide(const Matrix& matrix, int64_t element_bytes, CacheHints hints) {
  if (!hints.stream || !suits_streaming(element_bytes, matrix)) return false;
  transpose_staged(element_bytes, matrix, hints);
  return true;
}

TileTranspose choose_tile_transpose(int64_t element_bytes) {
  if (is_wide_element(element_bytes)) return transpose_wide;
  return with_power_of_two<1, 16>(element_bytes, []<int64_t width>() { return &transpose<width>; });
}
#endif

}  // namespace
}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_tile_transpose);

TileTranspose tile_transpose(std::int64_t element_bytes) {
  return STRIDEPACK_DISPATCH(choose_tile_transpose)(element_bytes);
}

}  // namespace stridepack::detail
#endif
