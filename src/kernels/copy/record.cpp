// No move here is wider than 16 bytes, so one compilation serves every instruction set.
#include "kernels/copy/record.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <utility>

namespace stridepack::detail {
namespace {

using std::int64_t;

constexpr int widest_piece = 16;

template <Direction direction, int... widths, std::size_t... i>
[[gnu::always_inline]] inline void move_pieces(const RecordPass::Pieces& pieces, std::byte* memory,
                                               std::byte* packed, const int64_t* origins,
                                               int64_t count, int64_t record_bytes,
                                               std::index_sequence<i...> /*indices*/) {
  const std::array in_memory = {memory + pieces[i].offset...};
  const std::array in_packed = {packed + pieces[i].position...};
  int64_t position = 0;
#pragma GCC unroll 4
  for (int64_t record = 0; record < count; ++record, position += record_bytes) {
    // Hides the induction variable, which GCC would turn into more instructions per piece.
    asm("" : "+r"(position));
    const int64_t origin = origins[record];
    if constexpr (direction == Direction::pack) {
      (std::memcpy(in_packed[i] + position, in_memory[i] + origin, widths), ...);
    } else {
      (std::memcpy(in_memory[i] + origin, in_packed[i] + position, widths), ...);
    }
  }
}

template <Direction direction, int... widths>
void move_records(const RecordPass::Pieces& pieces, std::byte* memory, std::byte* packed,
                  const int64_t* origins, int64_t count, int64_t record_bytes) {
  move_pieces<direction, widths...>(pieces, memory, packed, origins, count, record_bytes,
                                    std::make_index_sequence<sizeof...(widths)>());
}

/// The pieces descend in width, which leaves 125 combinations. Those before `rest` had `widths`.
template <Direction direction, int candidate, int... widths>
RecordPass::Loop choose_loop(std::span<const RecordField> rest) {
  if constexpr (sizeof...(widths) == RecordPass::max_pieces) {
    return move_records<direction, widths...>;
  } else {
    if constexpr (sizeof...(widths) > 0) {
      if (rest.empty()) return move_records<direction, widths...>;
    }
    if constexpr (candidate > 1) {
      if (rest[0].bytes < candidate) return choose_loop<direction, candidate / 2, widths...>(rest);
    }
    return choose_loop<direction, candidate, widths..., candidate>(rest.subspan(1));
  }
}

}  // namespace

void append_pieces(std::vector<RecordField>& pieces, const RecordField& field) {
  const auto bytes = static_cast<std::uint64_t>(field.bytes);
  const std::uint64_t widest = std::min<std::uint64_t>(std::bit_floor(bytes), widest_piece);
  for (std::uint64_t covered = 0; covered < bytes;) {
    const std::uint64_t width = std::min(widest, std::bit_ceil(bytes - covered));
    const auto at = static_cast<int64_t>(std::min(covered, bytes - width));
    pieces.push_back({field.offset + at, field.position + at, static_cast<int64_t>(width)});
    covered += width;
  }
}

RecordPass::RecordPass(Direction direction, std::span<const RecordField> pieces) {
  std::ranges::copy(pieces, pieces_.begin());
  std::ranges::sort(pieces_, std::greater(), &RecordField::bytes);
  const std::span sorted(pieces_.data(), pieces.size());
  loop_ = direction == Direction::pack ? choose_loop<Direction::pack, widest_piece>(sorted)
                                       : choose_loop<Direction::unpack, widest_piece>(sorted);
}

}  // namespace stridepack::detail
