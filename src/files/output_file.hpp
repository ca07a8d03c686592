// An output file that appears only when it is complete.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "files/attributes.hpp"
#include "files/file.hpp"

namespace stridepack::detail {

/// Writes beside the file that a path leads to, and takes its place in `commit`. Until then an
/// exception leaves nothing behind. Nor does a kill, where the file system has nameless files. A
/// pipe, a device and an inherited descriptor such as /dev/stdout cannot be replaced, so they are
/// written directly.
class OutputFile {
 public:
  /// Is told the path of the unfinished file before it gets one, and "" once that is gone.
  using Watcher = void (*)(const std::string& path);

  /// Either way, a power cut leaves a replaced file old or new, and whole.
  enum class Durability : std::uint8_t {
    cached,
    synced,  ///< The new file is on the disk when `commit` returns.
  };

  /// Refuses a disk without room for `size_bytes`.
  OutputFile(const std::string& path, std::int64_t size_bytes, Watcher watcher = nullptr);
  /// Writes directly.
  explicit OutputFile(File file) : file_(std::move(file)) {}

  [[nodiscard]] File& file() { return file_; }
  /// Whether bytes take effect as they are written, without waiting for `commit`.
  [[nodiscard]] bool direct() const { return directory_.descriptor < 0; }
  void commit(Durability durability);

 private:
  /// Held open, since another thread may change the working directory.
  struct Directory {
    Directory() = default;
    Directory(const Directory&) = delete;
    Directory& operator=(const Directory&) = delete;
    ~Directory();

    int descriptor = -1;
    std::string temporary;  ///< The name that the destructor removes, if any.
  };

  /// By value, so that nothing is allocated between opening a descriptor and owning it.
  File open(FileName name);
  /// Returns as open(2) does.
  int create();
  const char* choose_temporary();
  void inherit_attributes();
  void sync_directory() const;

  // `open` uses these, so they come before `file_`.
  Watcher watcher_ = nullptr;
  std::filesystem::path target_;
  bool replaces_ = false;
  Directory directory_;
  File file_;
  std::optional<Attributes> attributes_;  ///< Of the file that is replaced.
};

}  // namespace stridepack::detail
