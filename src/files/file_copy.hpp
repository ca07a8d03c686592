// A copy between a file and a view: in one piece if it can be, and otherwise in tiles that fit a
// buffer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "files/file_runs.hpp"
#include "stridepack/view.hpp"
#include "stridepack/view_copy.hpp"
#include "tensor/axes.hpp"

namespace stridepack::detail {

/// On an AMD Zen 3, a call of pread costs as much as 11 KiB from the file cache. But a gap of a
/// page or more could make the disk read a page that holds nothing of use.
inline constexpr std::int64_t max_read_gap_bytes = 4095;

enum class FileAccess : std::uint8_t {
  read,
  scan,    ///< A read whose ranges come in order, on one thread.
  write,   ///< A range may hold the bits of other elements too.
  append,  ///< Each tile is one range, and they come in order, on one thread.
};

struct FileTile {
  FileRuns runs;
  std::span<std::byte> buffer;
  /// From the buffer to the view in a read, and otherwise back. Throws a `CastError` with the index
  /// in the whole.
  std::function<void()> copy;
};

class FileCopy {
 public:
  /// `stored` is the layout in the file. It has the view's shape, which is not empty.
  FileCopy(const Layout& stored, const View& view);

  /// The view's memory, if that is the very bytes of the file without gaps or spare bits, and
  /// otherwise empty.
  [[nodiscard]] std::span<std::byte> verbatim_bytes() const;

  /// Calls `move` for each tile, on as many threads as `options` and the bound on memory allow.
  void for_each_tile(FileAccess access, const CopyOptions& options,
                     const std::function<void(const FileTile&)>& move) const;

 private:
  [[nodiscard]] View part_of_view(const Tile& tile) const;

  Format stored_format_;
  const View& view_;
  Axes axes_;
};

}  // namespace stridepack::detail
