// Writing a zip archive.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "stridepack/save_npz.hpp"

namespace stridepack::detail {

/// Of a name and of a comment.
inline constexpr std::size_t max_zip_text_bytes = UINT16_MAX;

/// Gives the next bytes of a member: at least one, valid until the next call.
using ZipFeed = std::function<std::span<const std::byte>()>;

struct ZipEntry {
  std::string name;         ///< In UTF-8, without control characters.
  std::int64_t size_bytes;  ///< It is positive.
  std::function<ZipFeed()> open;
};

struct ZipContents {
  std::vector<ZipEntry> entries;
  std::string comment;  ///< In UTF-8.
  Compression compression = Compression::none;
  int threads = 1;
};

/// Writes some bytes at an offset.
using PlaceBytes = std::function<void(std::int64_t, std::span<const std::byte>)>;

/// Each member's header is written again once its CRC is known.
void write_zip(const ZipContents& contents, const PlaceBytes& place);
/// The same bytes in order. A first pass finds the headers, so each member is opened twice. Throws
/// `mismatch` if one differs the second time.
void stream_zip(const ZipContents& contents, const Sink& sink);

}  // namespace stridepack::detail
