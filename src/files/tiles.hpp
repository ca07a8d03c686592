// Cutting a move between a file and a view into boxes that fit a buffer.
//
// `stored` is the layout in the file, and `memory` that of the view. They have one shape, and are
// not empty.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "stridepack/layout.hpp"
#include "stridepack/view.hpp"
#include "stridepack/view_copy.hpp"

namespace stridepack::detail {

/// The ranges of a file that hold a layout, and their places in a buffer.
class FileRuns {
 public:
  /// Ranges that are up to `max_gap_bytes` apart are joined.
  FileRuns(const Layout& stored, std::int64_t max_gap_bytes);

  [[nodiscard]] std::int64_t buffer_bytes() const { return buffer_bytes_; }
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

  Shape shape_;
  Shape buffer_strides_bits_;
  std::vector<Step> between_runs_;  ///< The fastest first.
  std::int64_t lowest_file_bit_;
  std::int64_t buffer_offset_bits_ = 0;
  std::int64_t run_bits_;
  std::int64_t buffer_bytes_ = 0;
};

enum class FileAccess : std::uint8_t {
  read,
  write,
  append,  ///< Each tile is one range, and they come in order, on one thread.
};

/// One box of the move, which goes through a buffer.
struct FileTile {
  /// As `copy`, but a `Misfit` has the index in the whole.
  void copy(const View& from, const View& to) const;

  Layout stored;
  View view;
  FileRuns runs;
  std::span<std::byte> buffer;
  Shape starts;
  CopyOptions options;
};

/// Calls `move` for each tile, on as many threads as `options` and the bound on memory allow.
void for_each_file_tile(const Layout& stored, const View& view, FileAccess access,
                        const CopyOptions& options,
                        const std::function<void(const FileTile&)>& move);

/// Whether both are the same whole bytes without gaps or spare bits, so that no buffer is needed.
bool is_verbatim(const Layout& stored, const Layout& memory);

/// From the lowest to the highest byte of a view.
std::span<std::byte> spanned_bytes(const View& view);

/// Throws `invalid_argument` if there is no such cast, or the options are not valid.
void require_copy_possible(Format from, Format to, const CopyOptions& options);

}  // namespace stridepack::detail
