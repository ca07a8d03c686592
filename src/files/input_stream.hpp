// A tensor file that can be read only once, from its start to its end.
#pragma once

#include <optional>

#include "files/catalogue.hpp"
#include "stridepack/tensor_file.hpp"

namespace stridepack::detail {

/// Reads the next file into memory, or gives nothing if the stream has ended.
std::optional<Catalogue> receive_catalogue(const ReadBytes& read);

}  // namespace stridepack::detail
