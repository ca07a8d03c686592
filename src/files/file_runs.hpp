// The ranges of a file that hold a tile, and their places in a buffer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "stridepack/view.hpp"
#include "tensor/axes.hpp"
#include "tensor/tiling.hpp"

namespace stridepack::detail {

/// The file is the leading side of the axes of a save or a read.
inline constexpr int file_side = 0;
inline constexpr int view_side = 1;

class FileRuns {
 public:
  /// The tile starts at `first_bit` of the file. Ranges up to `max_gap_bytes` apart are joined.
  FileRuns(const Axes& axes, const Lengths& lengths, std::int64_t first_bit,
           std::int64_t max_gap_bytes);

  /// It does not depend on the first bit.
  [[nodiscard]] std::int64_t buffer_bytes() const { return buffer_bytes_; }
  /// Whether the first range has other elements' bits in its last byte.
  [[nodiscard]] bool ends_inside_byte() const { return (first_bit_ + run_bits_) % 8 != 0; }
  /// Whether any range has bits that are not of the tile.
  [[nodiscard]] bool holds_others() const;
  /// Of the tile's own elements.
  [[nodiscard]] std::int64_t element_bits() const { return element_bits_; }
  // The ranges lie between these.
  [[nodiscard]] std::int64_t begin_byte() const { return first_bit_ / 8; }
  [[nodiscard]] std::int64_t end_byte() const;
  /// The elements in the buffer. Each starts at the same bit of a byte as in the file.
  [[nodiscard]] View in(std::span<std::byte> buffer, Format format) const;
  /// Calls `visit` with the offset and the part of `buffer` of each range, in the file's order.
  void for_each(std::span<std::byte> buffer,
                const std::function<void(std::int64_t, std::span<std::byte>)>& visit) const;
  /// Where a range starts in the last byte of the one before, gives it that one's bits.
  void merge_shared_bytes(std::span<std::byte> buffer) const;

 private:
  /// Calls `visit` with the first bit of each range, and its part of `buffer`.
  template <class Visit>
  void walk(std::span<std::byte> buffer, const Visit& visit) const;

  struct Step {
    std::int64_t length;
    std::int64_t file_bits;
    std::int64_t buffer_bits;
  };

  Lengths lengths_;
  Lengths buffer_strides_bits_;
  PerAxis<Step> between_runs_;  ///< The fastest first.
  std::int64_t first_bit_;
  std::int64_t run_bits_;
  std::int64_t element_bits_;
  std::int64_t buffer_bytes_;
};

}  // namespace stridepack::detail
