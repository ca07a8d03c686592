// A save in a format that is chosen at run time, for the front ends.
#pragma once

#include <string_view>
#include <vector>

#include "stridepack/save_npz.hpp"

namespace stridepack::detail {

/// The arrays suit the format: .npy takes one and ignores the metadata, and safetensors takes no
/// records and ignores their orders. Only .npz is compressed.
///
/// The index of shards gets the other entries of `model_index`, which is the text of one or empty.
/// For their sake, even one shard may get an index.
void save_as(FileFormat format, const Output& output, const std::vector<NamedArray>& arrays,
             const Metadata& metadata, Compression compression, const CopyOptions& options,
             const Poll& poll, std::string_view model_index = {});

}  // namespace stridepack::detail
