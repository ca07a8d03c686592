// A directory of files that lasts as long as a test.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace stridepack::support {

/// Its parent is scratch too, for files that `files` must not list.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  [[nodiscard]] std::filesystem::path path(const std::string& name) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  void write(const std::string& name, const std::string& contents) const;
  /// Every entry, hidden ones too, with its contents if it is a regular file.
  [[nodiscard]] std::map<std::string, std::string> files() const;

 private:
  std::filesystem::path root_;
};

}  // namespace stridepack::support
