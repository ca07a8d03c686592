// An output file that appears only when it is complete.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "file.hpp"

namespace stridepack::cli {

/// Writes beside the file that `path` leads to, and takes its place in `commit`. Until then an
/// exception or a fatal signal leaves nothing behind. A pipe, a device, an inherited descriptor
/// such as /dev/stdout, and "-" cannot be replaced, so they are written directly.
class Output {
 public:
  /// Refuses to overwrite `source`, and a disk without room for `size_bytes`.
  Output(const std::string& path, std::int64_t size_bytes, const File& source);

  [[nodiscard]] File& file() { return file_; }
  /// Whether bytes take effect as they are written, without waiting for `commit`.
  [[nodiscard]] bool direct() const { return temporary_.path.empty(); }
  void commit();

 private:
  /// Removes its file when it goes out of scope.
  struct Temporary {
    Temporary() = default;
    Temporary(const Temporary&) = delete;
    Temporary& operator=(const Temporary&) = delete;
    ~Temporary();
    void set(std::string new_path);

    std::string path;
  };

  File open(const std::string& path, const File& source);
  File create_temporary(const std::string& name);

  // `open` sets these, so they come before `file_`.
  std::filesystem::path target_;
  bool replaces_ = false;
  Temporary temporary_;
  File file_;
};

}  // namespace stridepack::cli
