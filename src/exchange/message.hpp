// Pieces that travel together, one after the other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/fail.hpp"
#include "exchange/mover.hpp"

namespace stridepack::exchange {

struct Message {
  void add(const Mover& piece) {
    pieces.push_back(&piece);
    bytes = detail::checked_add(bytes, piece.bytes());
  }

  void move(Step& step, std::byte* packed) const {
    for (const Mover* piece : pieces) {
      piece->move(step, packed);
      packed += piece->bytes();
    }
  }

  /// All of it, or some fragments of a long piece.
  void move(Step& step, std::byte* packed, std::int64_t begin, std::int64_t end) const {
    if (end - begin == bytes) return move(step, packed);
    pieces.front()->move(step, packed, begin, end);
  }

  std::vector<const Mover*> pieces;
  std::int64_t bytes = 0;
  /// Set if the message is one long piece, which attended steps need not pack whole. Both ends
  /// agree on it.
  std::int64_t fragment_bytes = 0;
};

}  // namespace stridepack::exchange
