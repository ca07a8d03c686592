// Transposes of a matrix whose rows are contiguous on both sides.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stridepack::detail {

/// The source has `rows` by `columns` elements, and the destination `columns` by `rows`. Pitches
/// are the bytes from row to row, of any sign.
struct Matrix {
  std::byte* to;
  const std::byte* from;
  std::int64_t to_pitch;
  std::int64_t from_pitch;
  std::int64_t rows;
  std::int64_t columns;
};

/// What a transpose is told of the whole move, of which its matrix may be a small part.
struct CacheHints {
  bool stream = false;    ///< It may store past the cache.
  bool prefetch = false;  ///< The source lies beyond the cache.
  /// The source of a matrix of the same shape that comes next, if there is one.
  const std::byte* next_from = nullptr;
};

// Each touches only the elements, some of them twice. It returns false, having done nothing, for a
// matrix that it does not serve.
using TileTranspose = bool (*)(const Matrix& matrix, std::int64_t element_bytes, CacheHints hints);
using ChannelTranspose = bool (*)(const Matrix& matrix);

/// These need no shuffles, and gain from tiles only beyond the cache. Still wider ones are read
/// well as they are.
inline bool is_wide_element(std::int64_t bytes) { return bytes >= 32 && bytes <= 256; }

/// In cache tiles. For elements of 1, 2, 4, 8 and 16 bytes, it serves matrices with 16 bytes or
/// more each way, by register transposes. For wide ones, it serves those that it can stream. Null
/// for other elements, and without vectors.
TileTranspose tile_transpose(std::int64_t element_bytes);

inline constexpr std::int64_t max_channels = 8;

/// Whether the rows of one side are pixels of 2 to `max_channels` elements, without gaps.
inline bool has_channels(const Matrix& matrix, std::int64_t element_bytes) {
  const auto are_pixels = [&](std::int64_t channels, std::int64_t pitch) {
    return channels >= 2 && channels <= max_channels && pitch == channels * element_bytes;
  };
  return are_pixels(matrix.columns, matrix.from_pitch) || are_pixels(matrix.rows, matrix.to_pitch);
}

/// Interleaves or de-interleaves by shuffles. It serves a matrix that `has_channels`, if each
/// channel fills a vector. Null for other elements than 1, 2, 4 and 8 bytes, and without vectors.
ChannelTranspose channel_transpose(std::int64_t element_bytes);

}  // namespace stridepack::detail
