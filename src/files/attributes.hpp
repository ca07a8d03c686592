// What a file has beside its contents, and hands on to the file that replaces it.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "files/file.hpp"

namespace stridepack::detail {

/// The owner, group, permissions, ACL and other extended attributes.
class Attributes {
 public:
  /// Empty if there is no such file. Errors speak of `successor`.
  static std::optional<Attributes> of(const std::filesystem::path& path, const File& successor);

  /// `file` is private to its owner. At no step may anyone else read it who could not read the
  /// original: what the user or the file system may not do leaves it more private.
  void give_to(const File& file) const;

 private:
  struct stat status_{};
  std::map<std::string, std::string> extended_;
};

}  // namespace stridepack::detail
