// Which files of a folder belong to which checkpoint.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "files/shard_index.hpp"

namespace stridepack::detail {

/// Those before any `error`.
std::vector<std::string> names_in(const std::filesystem::path& folder, std::error_code& error);

bool is_named_as_index(std::string_view name);
/// As "model-00001-of-00002.safetensors" is.
bool is_named_as_shard(std::string_view name);

struct IndexFile {
  ShardIndex shards;
  std::string text;
};

/// Empty if it is missing or damaged.
IndexFile index_at(const std::filesystem::path& path);

/// Whether `file`, under any name, is one of several shards of an index in `folder`.
bool is_one_of_shards(const std::filesystem::path& file, const ShardIndex& index,
                      const std::filesystem::path& folder);

}  // namespace stridepack::detail
