// A .npz file: a zip archive of .npy files. Metadata is its comment, as the JSON of a safetensors
// header without tensors.
#pragma once

#include <memory>
#include <string_view>

#include "files/catalogue.hpp"

namespace stridepack::detail {

inline constexpr std::string_view npy_suffix = ".npy";

/// Reads the header of each member. One that can't be read gets a `refusal`.
Catalogue read_npz(const std::shared_ptr<const ByteSource>& archive);

}  // namespace stridepack::detail
