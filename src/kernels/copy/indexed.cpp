#include "kernels/copy/indexed.hpp"

#include "base/pieces.hpp"
#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy/indexed.cpp"
#include <hwy/foreach_target.h>

#include "kernels/widths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {
namespace {

/// Set by a million floats out of 64 MiB on a Zen 5, which then take half the time.
constexpr int64_t indices_ahead = 128;
/// Fewer indices than this are taken one by one, each down a band of rows.
constexpr int64_t min_row_indices = 8;
constexpr int64_t band_rows = 64;

template <class Width, Direction direction, class Index>
HWY_INLINE void move_by(std::byte* listed, std::byte* other, const IndexedGrid& grid,
                        const Index* indices, int64_t count, int64_t rows) {
  const auto [bytes, length, listed_stride, other_stride, listed_pitch, other_pitch, prefetches,
              next_row_bytes] = grid;
  const auto offset = [length = length, stride = listed_stride](int64_t index) {
    // The branch costs less than the arithmetic, since negative indices are rare.
    if (static_cast<std::uint64_t>(index) >= static_cast<std::uint64_t>(length)) [[unlikely]] {
      index = position_of(index, length);
      asm("" : "+r"(index));
    }
    return index * stride;
  };
  const auto move = [bytes = bytes](std::byte* in_list, std::byte* in_order) HWY_ATTR {
    const auto [to, from] = to_and_from(direction, in_list, in_order);
    Width::copy(to, from, bytes);
  };
  if (count < min_row_indices && rows >= min_row_indices) {
    for (const auto [first, band] : Pieces(0, rows, band_rows)) {
      for (int64_t i = 0; i < count; ++i) {
        const int64_t place = offset(indices[i]);
#pragma GCC unroll 4
        for (int64_t row = first; row < first + band; ++row) {
          move(listed + (place + row * listed_pitch),
               other + (i * other_stride + row * other_pitch));
        }
      }
    }
    return;
  }
  for (int64_t row = 0; row < rows; ++row) {
    std::byte* const start = listed + row * listed_pitch;
    std::byte* const first = other + row * other_pitch;
    for (int64_t at = 0; row + 1 < rows && at < next_row_bytes; at += cache_line_bytes) {
      __builtin_prefetch(start + (listed_pitch + at), 0, 2);
    }
    int64_t i = 0;
    for (const int64_t end = prefetches ? count - indices_ahead : 0; i < end; ++i) {
      __builtin_prefetch(start + offset(indices[i + indices_ahead]));
      move(start + offset(indices[i]), first + i * other_stride);
    }
#pragma GCC unroll 4
    for (; i < count; ++i) move(start + offset(indices[i]), first + i * other_stride);
  }
}

template <class Width, Direction direction>
void move_indexed(std::byte* listed, std::byte* other, const IndexedGrid& grid,
                  const Indices& indices, int64_t rows) {
  indices.visit([&](const auto* list) HWY_ATTR {
    move_by<Width, direction>(listed, other, grid, list, indices.count, rows);
  });
}

/// One copy of the branches by size serves the widths that are rare.
struct OtherWidth {
  static HWY_NOINLINE void copy(std::byte* to, const std::byte* from, int64_t bytes) {
    AnyWidth::copy(to, from, bytes);
  }
};

template <Direction direction>
IndexedMove indexed_move_of(int64_t bytes) {
  const IndexedMove exact = with_power_of_two<1, 32>(
      bytes, []<int64_t width>() { return &move_indexed<ExactWidth<width>, direction>; });
  if (exact != nullptr) return exact;
  if (bytes > 8 && bytes < 16) return move_indexed<WidthBetween<8>, direction>;
  if (bytes > 64) return move_indexed<LongWidth, direction>;
  return move_indexed<OtherWidth, direction>;
}

IndexedMove choose_indexed_move(Direction direction, int64_t block_bytes) {
  return direction == Direction::pack ? indexed_move_of<Direction::pack>(block_bytes)
                                      : indexed_move_of<Direction::unpack>(block_bytes);
}

}  // namespace
}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_indexed_move);

IndexedMove indexed_move(Direction direction, std::int64_t block_bytes) {
  return STRIDEPACK_DISPATCH(choose_indexed_move)(direction, block_bytes);
}

}  // namespace stridepack::detail
#endif
