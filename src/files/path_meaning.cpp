#include "files/path_meaning.hpp"

#include <system_error>

#include "base/spelling.hpp"

namespace stridepack::detail {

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
  for (const FileFormat format : {FileFormat::safetensors, FileFormat::npy, FileFormat::npz}) {
    if (lower.ends_with('.' + std::string(name(format)))) meaning.format = format;
  }
  std::error_code missing;
  meaning.only_shards = path.native().ends_with('/') || is_directory(path, missing);
  if (meaning.only_shards || (!meaning.format && !lower.ends_with(".index.json"))) {
    meaning.folder = path;
  }
  return meaning;
}

}  // namespace stridepack::detail
