// Copying between two layouts by a pack and an unpack of one piece after another.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/pieces.hpp"
#include "engine/move.hpp"

namespace stridepack::detail {

struct CopySide {
  TypedBuffer buffer;
  std::int64_t count;
};

struct CopyOrder {
  std::int64_t piece_bytes;
  bool backwards = false;

  /// Calls `visit(begin, end)` for each piece in turn, until it returns false.
  template <class Visit>
  bool for_each_piece(std::int64_t size, const Visit& visit) const {
    const Pieces pieces(0, size, piece_bytes);
    for (std::int64_t i = 0, count = pieces.size(); i < count; ++i) {
      const Piece piece = pieces[backwards ? count - 1 - i : i];
      if (!visit(piece.begin, piece.end())) return false;
    }
    return true;
  }
};

/// The length of piece, from `wanted` up, that suits the kernels of both sides.
inline std::int64_t piece_bytes(const CopySide& from, const CopySide& to, std::int64_t wanted) {
  return std::max(from.buffer.program->piece_bytes(wanted), to.buffer.program->piece_bytes(wanted));
}

/// `room(bytes)` gives the memory for one piece.
template <class Room>
void copy_in_pieces(const CopySide& from, const CopySide& to, CopyOrder order, const Room& room) {
  const std::int64_t size = from.buffer.size;
  std::byte* const piece = room(std::min(order.piece_bytes, size));
  if (order.piece_bytes >= size) {
    move_all(from.buffer, piece, from.count);
    move_all(to.buffer, piece, to.count);
    return;
  }
  order.for_each_piece(size, [&](std::int64_t begin, std::int64_t end) {
    move_piece(from.buffer, piece, begin, end);
    move_piece(to.buffer, piece, begin, end);
    return true;
  });
  finish_pieces(to.buffer, size);
}

/// For sides of one size, which is not 0, that share no byte. No piece exceeds `max_piece_bytes`.
template <class Room>
void copy_apart(const CopySide& from, const CopySide& to, const Room& room) {
  if (std::byte* const packed = single_block(to.buffer)) {
    return move_all(from.buffer, packed, from.count);
  }
  if (std::byte* const packed = single_block(from.buffer)) {
    return move_all(to.buffer, packed, to.count);
  }
  const std::int64_t size = from.buffer.size;
  if (size <= cached_piece_bytes) return copy_in_pieces(from, to, {size}, room);
  std::int64_t wanted = cached_piece_bytes / 2;
  if (size >= streaming_bytes()) {
    wanted =
        transposes(from.buffer) || transposes(to.buffer) ? max_piece_bytes : streamed_piece_bytes;
  }
  copy_in_pieces(from, to, {piece_bytes(from, to, wanted)}, room);
}

}  // namespace stridepack::detail
