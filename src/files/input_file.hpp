// A file that is read at several times, and must be the same at each.
#pragma once

#include <cstdint>
#include <string>

#include "files/file.hpp"

namespace stridepack::detail {

/// What tells a file from another, and from itself after a write.
class FileState {
 public:
  FileState() = default;
  /// The file stores bytes.
  explicit FileState(const File& file);

  bool operator==(const FileState&) const = default;

 private:
  ino_t inode_ = 0;
  std::int64_t size_bytes_ = 0;
  std::int64_t written_seconds_ = 0;
  std::int64_t written_nanoseconds_ = 0;
  /// It tells another header even where the time is coarse, cached or put back.
  std::string start_;
};

class InputFile : public File {
 public:
  /// Notes the state of a file that has `random_access`.
  explicit InputFile(File file);

  [[nodiscard]] const FileState& opened() const { return opened_; }
  /// Throws `format` if the file has been written to. Its names and permissions may change. A write
  /// moves the time before any byte, so what was read before this returns is of the old contents.
  void require_unchanged() const;

 private:
  FileState opened_;
};

}  // namespace stridepack::detail
