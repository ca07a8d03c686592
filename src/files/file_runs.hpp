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
  /// The elements in the buffer. Each starts at the same bit of a byte as in the file.
  [[nodiscard]] View in(std::span<std::byte> buffer, Format format) const;
  /// Calls `visit` with the offset and the part of `buffer` of each range, in the file's order.
  void for_each(std::span<std::byte> buffer,
                const std::function<void(std::int64_t, std::span<std::byte>)>& visit) const;

 private:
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
  std::int64_t buffer_bytes_;
};

}  // namespace stridepack::detail
