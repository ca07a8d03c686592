// The byte order of a file's numbers.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <string>
#include <string_view>

#include "datatype/dtypes.hpp"

namespace stridepack::detail {

inline std::uint64_t from_little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : std::views::reverse(bytes)) {
    value = value << 8 | static_cast<std::uint8_t>(byte);
  }
  return value;
}

inline std::string to_little_endian(std::uint64_t value, std::size_t width) {
  std::string bytes;
  for (; bytes.size() < width; value >>= 8) bytes += static_cast<char>(value);
  return bytes;
}

inline Format in_byte_order(Dtype dtype, std::endian order) {
  Format format(dtype);
  format.swapped = order != std::endian::native && facts(dtype).scalar_bits() > 8;
  return format;
}

}  // namespace stridepack::detail
