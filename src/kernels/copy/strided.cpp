#include "kernels/copy/strided.hpp"

#include <cstring>
#include <utility>

#include "base/pieces.hpp"
#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy/strided.cpp"
#include <hwy/foreach_target.h>

#include "kernels/widths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {
namespace {

enum class Dense : std::uint8_t { to, from, neither };

/// The side without gaps has a constant stride where the width is one.
template <class Width, Dense dense>
HWY_INLINE void copy_row(std::byte* to, const std::byte* from, int64_t bytes, int64_t to_stride,
                         int64_t from_stride, int64_t left) {
  constexpr int64_t unroll = Width::unroll;
  if constexpr (dense != Dense::neither)
    (dense == Dense::to ? to_stride : from_stride) = Width::bytes;
  const auto sides = [&](int64_t i) {
    return std::pair(to + i * to_stride, from + i * from_stride);
  };
  for (; left >= unroll; left -= unroll, to += unroll * to_stride, from += unroll * from_stride) {
    copy_several<Width>(sides, bytes);
  }
  for (int64_t i = 0; i < left; ++i) Width::copy(sides(i).first, sides(i).second, bytes);
}

template <class Width, Dense dense>
void copy_one_row(std::byte* to, const std::byte* from, const Grid& grid, int64_t /*rows*/,
                  int64_t columns) {
  copy_row<Width, dense>(to, from, grid.block_bytes, grid.to_stride, grid.from_stride, columns);
}

template <class Width, Dense dense>
void copy_rows(std::byte* to, const std::byte* from, const Grid& grid, int64_t rows,
               int64_t columns) {
  const auto [bytes, to_stride, from_stride, to_pitch, from_pitch] = grid;
  for (int64_t row = 0; row < rows; ++row) {
    copy_row<Width, dense>(to + row * to_pitch, from + row * from_pitch, bytes, to_stride,
                           from_stride, columns);
  }
}

template <class Width, Dense dense>
constexpr GridCopies copies_for = {copy_rows<Width, dense>, copy_one_row<Width, dense>};

/// Each line that is copied prefetches one a little further on in the stream: in a later block if
/// blocks are short, since the hardware stops at every gap, and otherwise in the same block.
template <bool stream>
void copy_far(std::byte* to, const std::byte* from, const Grid& grid, int64_t rows,
              int64_t columns) {
  const auto [bytes, to_stride, from_stride, to_pitch, from_pitch] = grid;
  const bool within = bytes > 8 * prefetch_ahead_bytes || from_stride == 0;
  const int64_t ahead =
      within ? 0 : std::uint32_t{prefetch_ahead_bytes - 1} / static_cast<std::uint32_t>(bytes) + 1;
  const int64_t ahead_bytes = within ? prefetch_ahead_bytes : 0;
  // A single row may go on past this call, so the prefetches run on along it.
  const int64_t row_length = rows == 1 ? INT64_MAX : columns;
  int64_t next_row = ahead < row_length ? 0 : ahead / row_length;
  int64_t next_column = ahead - next_row * row_length;
  const auto next = [&](const std::byte* base, int64_t pitch, int64_t stride) {
    // Unsigned, since this may lie past the layout.
    using Address = std::uintptr_t;
    return reinterpret_cast<const std::byte*>(
        reinterpret_cast<Address>(base) + static_cast<Address>(next_row) * pitch +
        static_cast<Address>(next_column) * stride + ahead_bytes);
  };
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      copy_by_lines<stream, true>(
          to + (row * to_pitch + column * to_stride),
          from + (row * from_pitch + column * from_stride), bytes,
          {next(to, to_pitch, to_stride), next(from, from_pitch, from_stride)});
      if (++next_column == row_length) {
        next_column = 0;
        ++next_row;
      }
    }
  }
}

/// From this length on, the C library's `memset` uses the string instruction.
constexpr int64_t string_fill_bytes = 16 << 10;

/// The vectors between the two ends of a row are aligned, if its blocks are.
template <int64_t width>
void fill_rows(std::byte* to, const std::byte* from, const Grid& grid, int64_t rows,
               int64_t columns) {
  using Block = hwy::UnsignedFromSize<width>;
  const hn::CappedTag<Block, 32 / width> d;
  constexpr int64_t step = hn::MaxLanes(d) * width;
  const int64_t bytes = columns * width;
  if (bytes < step) return copy_rows<ExactWidth<width>, Dense::to>(to, from, grid, rows, columns);
  for (int64_t row = 0; row < rows; ++row) {
    std::byte* const out = to + row * grid.to_pitch;
    Block block = 0;
    std::memcpy(&block, from + row * grid.from_pitch, width);
    if (bytes >= string_fill_bytes && (width == 1 || block == 0)) {
      std::memset(out, static_cast<std::uint8_t>(block), bytes);
      continue;
    }
    const auto store = [&, blocks = hn::Set(d, block)](int64_t at)
                           HWY_ATTR { hn::StoreU(blocks, d, reinterpret_cast<Block*>(out + at)); };
    store(0);
    int64_t at = (1 + bytes_to_boundary(out + 1, step)) / width * width;
    for (; at + 2 * step < bytes; at += 2 * step) store(at), store(at + step);
    if (at + step < bytes) store(at);
    store(bytes - step);
  }
}

void copy_run(std::byte* to, const std::byte* from, int64_t bytes) {
  AnyWidth::copy(to, from, bytes);
}

void stream_run(std::byte* to, const std::byte* from, int64_t bytes) {
  copy_by_lines<true, false>(to, from, bytes);
}

RunCopy choose_run_copy(bool stream) { return stream ? stream_run : copy_run; }

GridCopies choose_grid_copies(const Grid& grid) {
  if (is_fill(grid)) {
    const GridCopy fill = with_power_of_two<1, 8>(
        grid.block_bytes, []<int64_t width>() { return &fill_rows<width>; });
    return {fill, fill};
  }
  GridCopies copies = with_width(grid.block_bytes, [&]<class Width>(Width) -> GridCopies {
    if constexpr (requires { Width::bytes; }) {
      if (grid.to_stride == Width::bytes) return copies_for<Width, Dense::to>;
      if (grid.from_stride == Width::bytes) return copies_for<Width, Dense::from>;
    }
    return copies_for<Width, Dense::neither>;
  });
  if (grid.block_bytes >= 2 * cache_line_bytes) {
    // A block that is repeated stays in the cache.
    copies.prefetching = grid.from_stride == 0 ? copies.rows : copy_far<false>;
    copies.streaming = copy_far<true>;
  }
  return copies;
}

}  // namespace
}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_grid_copies);
HWY_EXPORT(choose_run_copy);

namespace {

/// From this length on, glibc's `memcpy` uses the string instruction. On a Zen 5 that is 1.0 to 1.6
/// times as fast as vectors, since it need not read the destination.
constexpr std::int64_t string_bytes = 16 << 10;

/// Not a Zen 3 or 4, on which it is many times slower for some distances between the two sides.
bool has_fast_strings() {
#if HWY_ARCH_X86
  __builtin_cpu_init();
  return chosen_target() == HWY_AVX3_DL && !__builtin_cpu_is("amdfam19h");
#else
  return false;
#endif
}

void copy_string(std::byte* to, const std::byte* from, std::int64_t bytes) {
  // For a longer one, glibc would go back to vectors.
  constexpr std::int64_t max_string_bytes = 256 << 10;
  for (const auto [done, piece] : Pieces(0, bytes, max_string_bytes)) {
    std::memcpy(to + done, from + done, piece);
  }
}

void copy_strings(std::byte* to, const std::byte* from, const Grid& grid, std::int64_t rows,
                  std::int64_t columns) {
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      copy_string(to + (row * grid.to_pitch + column * grid.to_stride),
                  from + (row * grid.from_pitch + column * grid.from_stride), grid.block_bytes);
    }
  }
}

}  // namespace

void finish_streaming() { hwy::FlushStream(); }

RunCopy run_copy() { return STRIDEPACK_DISPATCH(choose_run_copy)(false); }
RunCopy string_run_copy(std::int64_t bytes) {
  return bytes >= string_bytes && has_fast_strings() ? copy_string : nullptr;
}
RunCopy streaming_run_copy() { return STRIDEPACK_DISPATCH(choose_run_copy)(true); }

GridCopies grid_copies(const Grid& grid) {
  GridCopies copies = STRIDEPACK_DISPATCH(choose_grid_copies)(grid);
  if (string_run_copy(grid.block_bytes) != nullptr) {
    copies.rows = copies.one_row = copies.prefetching = copy_strings;
  }
  return copies;
}

}  // namespace stridepack::detail
#endif
