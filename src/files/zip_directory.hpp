// The list of a zip archive's members.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "files/byte_source.hpp"

namespace stridepack::detail {

/// An archive without members, up to the length of its comment.
inline constexpr std::string_view empty_zip_start{"PK\x05\x06\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0", 20};

inline bool starts_as_zip(std::string_view start) {
  return start.starts_with("PK\x03\x04") || start.starts_with(empty_zip_start.substr(0, 4));
}

enum class ZipMethod : std::uint8_t { stored, deflated, encrypted, other };

struct ZipMember {
  std::string name;  ///< In UTF-8.
  ZipMethod method = ZipMethod::stored;
  std::uint32_t crc = 0;
  std::int64_t size_bytes = 0;  ///< As it is declared.
  // What the archive holds for it, which lies inside that and apart from all others.
  std::int64_t offset_bytes = 0;
  std::int64_t held_bytes = 0;
};

struct ZipDirectory {
  std::vector<ZipMember> members;  ///< In the directory's order, without folders.
  std::string comment;
};

/// Throws `format`.
ZipDirectory list_zip(const ByteSource& archive);

}  // namespace stridepack::detail
