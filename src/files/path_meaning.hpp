// What the path of a save says about what is to be written there.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "stridepack/stored_tensor.hpp"

namespace stridepack::detail {

inline constexpr std::string_view index_suffix = ".safetensors.index.json";

/// For a path that can only mean shards. As in huggingface_hub.
inline constexpr std::int64_t default_shard_bytes = 5'000'000'000;

/// The reverse of `name`.
std::optional<FileFormat> format_named(std::string_view suffix);

struct PathMeaning {
  /// By its suffix, in either case.
  std::optional<FileFormat> format;
  /// Whether it can only mean shards: it is a folder, ends in a slash or names an index.
  bool only_shards = false;
  /// Where shards would go. There is none if it is named as a file of another kind.
  std::optional<std::filesystem::path> folder;
  /// What the files of the shards start with, if it names their index.
  std::optional<std::string> stem;
};

PathMeaning meaning_of(const std::filesystem::path& path);

}  // namespace stridepack::detail
