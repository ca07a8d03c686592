// What a path leads to: one file of tensors, an index and its shards, or a folder with either.
#pragma once

#include <filesystem>

#include "files/catalogue.hpp"

namespace stridepack::detail {

/// The index and the shards are files that all had their names at one moment. Errors name the path.
Catalogue open_checkpoint(const std::filesystem::path& path);

}  // namespace stridepack::detail
