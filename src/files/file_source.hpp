// A file as a source of bytes.
#pragma once

#include <memory>
#include <string>

#include "files/byte_source.hpp"

namespace stridepack::detail {

/// Throws `format` for a pipe or a device, and does not wait for it.
std::shared_ptr<const ByteSource> open_file_source(const std::string& path);

}  // namespace stridepack::detail
