// Sizes as people type them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace stridepack::cli {

/// Takes "5GB", "1.5 G", "500MiB" or "2e9", in either case. Empty for other text, and for a size
/// under one byte or beyond 64 bits.
std::optional<std::int64_t> parse_byte_size(std::string_view text);

}  // namespace stridepack::cli
