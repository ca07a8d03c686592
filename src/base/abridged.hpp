// The bound on the length of every message.
#pragma once

#include <string>
#include <string_view>

namespace stridepack::detail {

/// `text` if it has at most 1,000 bytes, and otherwise its start and its end within that many.
std::string abridged(std::string_view text);

}  // namespace stridepack::detail
