#include "files/set_files.hpp"

#include <fcntl.h>

#include <algorithm>
#include <span>
#include <utility>

#include "files/file.hpp"
#include "files/polling.hpp"
#include "stridepack/error.hpp"

namespace stridepack::detail {

std::vector<std::string> names_in(const std::filesystem::path& folder, std::error_code& error) {
  std::vector<std::string> names;
  for (std::filesystem::directory_iterator at(folder, error), end; at != end; at.increment(error)) {
    names.push_back(at->path().filename());
  }
  return names;
}

bool is_named_as_index(std::string_view name) {
  // diffusers has "x.safetensors.index.fp16.json", and had "x.safetensors.fp16.index.json".
  return name.find(".safetensors.") != std::string_view::npos && name.ends_with(".json") &&
         name.find(".index.") != std::string_view::npos;
}

bool is_named_as_shard(std::string_view name) {
  const std::size_t at = name.rfind("-of-");
  const auto digit = [&](std::size_t i) {
    return i < name.size() && name[i] >= '0' && name[i] <= '9';
  };
  return at != std::string_view::npos && digit(at - 1) && digit(at + 4);
}

IndexFile index_at(const std::filesystem::path& path) try {
  if (std::error_code missing; !is_regular_file(path, missing)) return {};
  const File file = File::open(path, O_RDONLY | O_NONBLOCK);
  if (!file.random_access() || file.size() > max_index_bytes) return {};
  std::string text(file.size(), '\0');
  file.read_at(0, std::as_writable_bytes(std::span(text)));
  std::optional shards = parse_shard_index(text);
  return shards ? IndexFile{std::move(*shards), std::move(text)} : IndexFile();
} catch (const Error&) {
  if (Polling::stopped()) throw;
  return {};
}

bool is_one_of_shards(const std::filesystem::path& file, const ShardIndex& index,
                      const std::filesystem::path& folder) {
  return index.size() > 1 && std::ranges::any_of(index, [&](const auto& shard) {
           std::error_code missing;
           return equivalent(file, folder / shard.first, missing);
         });
}

}  // namespace stridepack::detail
