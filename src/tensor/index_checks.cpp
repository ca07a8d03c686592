#include "tensor/index_checks.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <vector>

#include "base/fail.hpp"
#include "base/pieces.hpp"
#include "kernels/copy/flags.hpp"
#include "kernels/copy/indexed.hpp"
#include "tensor/shapes.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;
using std::uint64_t;

/// Calls `visit(positions)` for each piece of the list.
template <class Visit>
void for_positions(const Indices& indices, int64_t length, const Visit& visit) {
  std::array<int64_t, 512> positions;
  for (const auto [first, count] : Pieces(0, indices.count, std::ssize(positions))) {
    find_offsets(indices.part(first, count), length, 0, 1, positions.data());
    visit(std::span<const int64_t>(positions.data(), count));
  }
}

/// Marks a byte for each position. Since none is read back, no mark waits for another.
bool marks_are_distinct(const Indices& indices, int64_t length) {
  std::vector<std::byte> marks(length);
  std::byte mark{1};
  const IndexedGrid grid{.block_bytes = 1, .length = length, .listed_stride = 1};
  indexed_move(Direction::unpack, 1)(marks.data(), &mark, grid, indices, 1);
  return count_flags(marks) == indices.count;
}

/// Those that share their bit in a table with another, which are all that can be repeated.
std::vector<int64_t> suspect_positions(const Indices& indices, int64_t length) {
  std::vector<uint64_t> table(2 * std::bit_ceil(static_cast<uint64_t>(indices.count)));
  const int shift = 64 - 6 - std::countr_zero(table.size());
  const auto slot_of = [shift](uint64_t position) {
    return position * 0x9e3779b97f4a7c15 >> shift;
  };
  const auto bit_of = [](uint64_t slot) { return uint64_t{1} << slot % 64; };
  std::vector<int64_t> suspects;
  for_positions(indices, length, [&, words = table.data()](auto positions) {
    for (const int64_t position : positions) {
      const uint64_t slot = slot_of(position);
      if ((words[slot / 64] & bit_of(slot)) != 0) [[unlikely]] {
        suspects.push_back(position);
      }
      words[slot / 64] |= bit_of(slot);
    }
  });
  if (suspects.empty()) return suspects;
  std::ranges::fill(table, 0);
  for (const int64_t position : suspects)
    table[slot_of(position) / 64] |= bit_of(slot_of(position));
  suspects.clear();
  for_positions(indices, length, [&, words = table.data()](auto positions) {
    for (const int64_t position : positions) {
      if ((words[slot_of(position) / 64] & bit_of(slot_of(position))) != 0) [[unlikely]] {
        suspects.push_back(position);
      }
    }
  });
  return suspects;
}

void require_distinct(const Indices& indices, int64_t length) {
  if (indices.count < 2 || (indices[0] >= 0 && ascend(indices))) return;
  // The marks may take twice the memory of the table of suspects.
  constexpr int64_t max_marks_per_index = 64;
  if (length / max_marks_per_index <= indices.count && marks_are_distinct(indices, length)) return;
  std::vector<int64_t> sorted = suspect_positions(indices, length);
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    fail(ErrorCode::overlap, "the destination overlaps itself: index {} is listed twice", *twice);
  }
}

}  // namespace

Indexed check_indexed_shapes(const Layout& from, const Layout& to, Indexed indexed, int64_t count) {
  const bool gathers = indexed.side == source_side;
  const Shape& whole = (gathers ? from : to).shape();
  const Shape& other = (gathers ? to : from).shape();
  indexed.axis = resolve_axis(indexed.axis, static_cast<int>(whole.size()));
  Shape shape = whole;
  shape[indexed.axis] = count;
  if (shape == other) return indexed;
  fail(ErrorCode::mismatch, "{} indices along axis {} of the shape {} give {}, but the {} has {}",
       count, indexed.axis, shape_text(whole), shape_text(shape),
       gathers ? "destination" : "source", shape_text(other));
}

void check_indices(const Indices& indices, Indexed indexed, int64_t length) {
  if (!surely_inside(indices, length)) {
    for (int64_t i = 0; i < indices.count; ++i) resolve_index(indices[i], indexed.axis, length);
  }
  if (indexed.side == destination_side) require_distinct(indices, length);
}

}  // namespace stridepack::detail
