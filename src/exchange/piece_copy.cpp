#include "exchange/piece_copy.hpp"

#include <algorithm>

#include "base/pieces.hpp"

namespace stridepack::exchange {

PieceCopy::PieceCopy(const Mover& from, const Mover& to) : from_(from), to_(to) {
  if (!to.converts()) direct_ = detail::DirectCopy::between(from.at(0), to.at(0));
}

void PieceCopy::operator()(Step& step, const detail::TypedBuffer& source) const {
  const detail::TypedBuffer destination = to_.in(step);
  if (direct_) return (*direct_)(source.origin, destination.origin);
  if (std::byte* const stream = single_block(source)) return to_.move(step, stream);
  const bool casts = to_.converts();
  if (std::byte* const block = casts ? nullptr : single_block(destination)) {
    return move_all(source, block, from_.piece().count);
  }
  if (source.size <= detail::cached_piece_bytes) {
    move_all(source, step.bounce, from_.piece().count);
    return to_.move(step, step.bounce);
  }
  const std::int64_t wanted = casts || source.size < detail::streaming_bytes()
                                  ? detail::cached_piece_bytes / 2
                                  : detail::streamed_piece_bytes;
  const std::int64_t most = std::max(from_.fragment_bytes(wanted), to_.fragment_bytes(wanted));
  for (const auto part : detail::Pieces(0, source.size, casts ? whole_elements(most) : most)) {
    move_piece(source, step.bounce, part.begin, part.end());
    if (casts) {
      to_.move(step, step.bounce, part.begin, part.end());
    } else {
      move_piece(destination, step.bounce, part.begin, part.end());
    }
  }
  finish_pieces(destination, destination.size);
}

}  // namespace stridepack::exchange
