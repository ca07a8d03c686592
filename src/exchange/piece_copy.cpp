#include "exchange/piece_copy.hpp"

#include "engine/copy.hpp"

namespace stridepack::exchange {

PieceCopy::PieceCopy(const Mover& from, const Mover& to) : from_(from), to_(to) {
  if (!to.converts()) direct_ = detail::DirectCopy::between(from.at(0), to.at(0));
}

void PieceCopy::operator()(Step& step, const detail::TypedBuffer& source) const {
  const detail::TypedBuffer destination = to_.in(step);
  if (direct_) return (*direct_)(source.origin, destination.origin);
  const detail::CopySide from{source, from_.piece().count};
  const detail::CopySide to{destination, to_.piece().count};
  if (!to_.converts()) return copy_apart(from, to, [&](std::int64_t) { return step.bounce; });

  if (std::byte* const stream = single_block(source)) return to_.move(step, stream);
  const std::int64_t most = whole_elements(piece_bytes(from, to, detail::cached_piece_bytes / 2));
  for (const auto part : detail::Pieces(0, source.size, most)) {
    move_piece(source, step.bounce, part.begin, part.end());
    to_.move(step, step.bounce, part.begin, part.end());
  }
}

}  // namespace stridepack::exchange
