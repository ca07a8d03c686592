// The first MPI message of a tensor: an envelope, a description, and perhaps the elements.
// docs/wire-formats.md has the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "exchange/shared/segment.hpp"
#include "stridepack/layout.hpp"

namespace stridepack::wire {

/// Where the tiles are.
enum class TileTransport : std::uint8_t {
  head,      ///< There is at most one, after the description.
  messages,  ///< Each is one of the next MPI messages with the head's tag.
  pipe,      ///< Each is a fragment of the envelope's pipe.
};

/// What changes from one message of a layout to the next.
struct Envelope {
  std::uint32_t magic = 0x4b'50'53'93;  ///< "\x93SPK", if it is little-endian.
  std::uint8_t version = 1;
  TileTransport transport = TileTransport::head;
  std::uint16_t reserved = 0;
  std::int64_t description_bytes = 0;
  /// On another transport, it is an offer for later messages.
  exchange::SegmentName pipe = {};
  std::int64_t first_fragment = 0;
};

inline constexpr std::int64_t max_tile_bytes = std::int64_t{64} << 20;

struct Description {
  /// Throws `format` unless it is consistent, and its sizes fit.
  static Description decode(std::string_view encoded);
  [[nodiscard]] std::string encode() const;

  Format format;  ///< Only a dtype, which may be padded.
  Shape shape;
  Shape tile;
  /// As in a .npy file, if the last axis is the bytes of elements that have no dtype.
  std::string descr;
};

/// It refers to the message.
struct Head {
  /// Throws `format` for a message of another kind or version.
  static Head split(std::span<std::byte> message);
  /// Throws `format` if it should hold the whole tensor, which has so many tiles, but does not.
  void require_whole(const Layout& tensor, std::int64_t tiles) const;

  Envelope envelope;
  std::string_view description;
  std::span<std::byte> tile;
};

}  // namespace stridepack::wire
