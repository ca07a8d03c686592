// Which files of a folder belong to which checkpoint.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "files/shard_index.hpp"

namespace stridepack::detail {

bool is_named_as_index(std::string_view name);

/// Empty if it is missing or damaged.
ShardIndex index_at(const std::filesystem::path& path);

/// Whether `file`, under any name, is one of several shards of an index in `folder`.
bool is_one_of_shards(const std::filesystem::path& file, const ShardIndex& index,
                      const std::filesystem::path& folder);

}  // namespace stridepack::detail
