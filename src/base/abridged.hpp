// The bound on the length of every message.
#pragma once

#include <string>
#include <string_view>

namespace stridepack::detail {

/// Whether a byte of UTF-8 starts no character. Unlike utfcpp's functions, it takes any text.
inline bool is_continuation(char c) { return (c & 0xC0) == 0x80; }

/// `text` if it has at most 1,000 bytes, and otherwise its start and its end within that many.
std::string abridged(std::string_view text);

}  // namespace stridepack::detail
