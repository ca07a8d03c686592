// A directory that is held open, since another thread may change the working directory.
#pragma once

#include <filesystem>
#include <string>

#include "files/file.hpp"

namespace stridepack::detail {

/// Its calls return as the system's do, but no signal makes one fail.
class Directory {
 public:
  /// Leaves the cause in `errno` unless it `is_open`.
  explicit Directory(std::filesystem::path path);
  Directory(const Directory&) = delete;
  Directory& operator=(const Directory&) = delete;
  ~Directory();

  [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }
  /// As it was given.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// One that leads here now, whatever the working directory.
  [[nodiscard]] std::filesystem::path current_path() const;

  [[nodiscard]] int open(const std::string& name, int flags, mode_t mode = 0) const;
  /// For reading and writing. This one throws, and speaks of the file as `shown`.
  [[nodiscard]] File open_file(const std::string& name, FileName shown) const;
  /// A file without a name, open for reading and writing. It fails unless `link` can name one.
  [[nodiscard]] int open_nameless(mode_t mode) const;
  // A link never replaces a file.
  [[nodiscard]] int link(const File& nameless, const std::string& name) const;
  [[nodiscard]] int link(const std::string& from, const std::string& to) const;
  [[nodiscard]] int rename(const std::string& from, const std::string& to) const;
  int remove(const std::string& name) const noexcept;  // NOLINT(modernize-use-nodiscard)
  /// A symbolic link counts, wherever it leads.
  [[nodiscard]] bool has(const std::string& name) const;
  /// Waits until its names are on the disk. It succeeds where there is no way to ask for that.
  [[nodiscard]] int sync() const;

 private:
  std::filesystem::path path_;
  int descriptor_;
};

/// Eight hexadecimal digits.
std::string random_tag();
/// For a file that is not yet in its place.
std::string unfinished_name();

}  // namespace stridepack::detail
