// A file as a source of bytes.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "files/byte_source.hpp"

namespace stridepack::detail {

enum class KeepOpen : std::uint8_t {
  always,
  /// While the process has half of its descriptors to spare. Otherwise each read opens the
  /// path again, and throws `format` if that leads to another file.
  if_spare,
};

/// Throws `format` for a pipe or a device, and does not wait for it.
std::shared_ptr<const ByteSource> open_file_source(const std::string& path, KeepOpen keep);

}  // namespace stridepack::detail
