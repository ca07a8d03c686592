// Writing views to their places in one file or stream.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "files/descr.hpp"
#include "files/file.hpp"
#include "files/file_copy.hpp"
#include "stridepack/save.hpp"

namespace stridepack::detail {

/// One write of a view.
struct ViewWrite {
  const Layout& to;  ///< From the file's first byte. It is not empty.
  const View& from;
  CopyOptions options;
  /// If the bytes are records, which start at `records_byte`, their gaps are written as zeros.
  const ElementType& record;
  std::int64_t records_byte;
  std::atomic<std::int64_t>& done_bits;  ///< Is added to.
};

class TileWriter {
 public:
  struct Settings {
    std::int64_t size_bytes = 0;
    bool writes_back = false;  ///< The disk starts on long ranges at once.
    bool shared = false;       ///< Others write through descriptors of their own. It has its size.
  };

  /// Any number of threads may write any parts. The file must also be open for reading.
  TileWriter(const File& file, Settings settings) : file_(&file), settings_(settings) {}
  /// Each write must have no gaps, and go on from the last.
  explicit TileWriter(Sink sink) : sink_(std::move(sink)) {}

  [[nodiscard]] bool in_order() const { return file_ == nullptr; }

  void write(std::int64_t offset, std::span<const std::byte> bytes);
  void write(const ViewWrite& job);
  /// Writes what has been held back. No write may be under way.
  void flush();

 private:
  class Turn;

  void append_tile(const ViewWrite& job, const FileTile& tile);
  void place_tile(const ViewWrite& job, const FileTile& tile);
  void put(std::int64_t offset, std::span<const std::byte> bytes);
  void write_back();

  Sink sink_;
  std::byte held_{};  ///< A stream's last byte, until the next tile has filled it.

  const File* file_ = nullptr;
  Settings settings_;
  std::mutex writing_;  ///< The system would make the writers of one file take turns anyway.
  bool has_size_ = settings_.shared;
  std::vector<std::byte> gathered_;  ///< Short writes in a row, which end at `fresh_end_`.
  /// The latest bytes that were written in a row, and that the disk has not started on.
  std::int64_t fresh_begin_ = 0;
  std::int64_t fresh_end_ = 0;
};

}  // namespace stridepack::detail
