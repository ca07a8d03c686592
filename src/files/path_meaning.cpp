#include "files/path_meaning.hpp"

#include <system_error>

#include "base/spelling.hpp"
#include "files/other_formats.hpp"

namespace stridepack::detail {

std::optional<FileFormat> format_named(std::string_view suffix) {
  for (const FileFormat format : {FileFormat::safetensors, FileFormat::npy, FileFormat::npz}) {
    if (suffix == name(format)) return format;
  }
  return std::nullopt;
}

PathMeaning meaning_of(const std::filesystem::path& path) {
  const std::string last = path.filename();
  PathMeaning meaning;
  if (last.ends_with(index_suffix)) {
    meaning.only_shards = true;
    meaning.folder = path.has_parent_path() ? path.parent_path() / "" : ".";
    meaning.stem = last.substr(0, last.size() - index_suffix.size());
    return meaning;
  }
  const std::string lower = lower_case(last);
  if (const std::size_t dot = lower.rfind('.'); dot != std::string::npos) {
    meaning.format = format_named(lower.substr(dot + 1));
  }
  std::error_code missing;
  meaning.only_shards = path.native().ends_with('/') || is_directory(path, missing);
  if (meaning.only_shards || (!meaning.format && !is_named_as_other_format(last))) {
    meaning.folder = path;
  }
  return meaning;
}

}  // namespace stridepack::detail
