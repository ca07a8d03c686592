#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "compiler/passes.hpp"
#include "datatype/predefined.hpp"

namespace stridepack::detail {
namespace {

using Parts = std::span<const Part>;

/// The longest group of parts whose repetition is looked for.
constexpr std::size_t max_group = 16;

/// One part that stands for the first `replaced` of some parts.
struct Roll {
  Part part;
  std::size_t replaced = 1;
};

/// Blocks of one basic type, of any lengths, are a ragged elem.
Roll roll_blocks(Parts parts) {
  const Part& first = parts.front();
  const std::int64_t element_bytes = facts(first.basic).size;
  Integers offsets;
  Integers lengths;
  for (const Part& part : parts) {
    if (!part.is_block() || part.basic != first.basic) break;
    offsets.push_back(part.displacement_bytes - first.displacement_bytes);
    lengths.push_back(part.unit_bytes / element_bytes);
  }
  const auto count = static_cast<std::size_t>(offsets.size());
  if (count < 2) return {};
  return {repeat_at(shifted(block(first.basic, element_bytes), first.displacement_bytes),
                    std::move(offsets), std::move(lengths), element_bytes),
          count};
}

bool same_group(Parts a, Parts b) {
  return std::ranges::equal(a, b, [&](const Part& x, const Part& y) {
    return x.displacement_bytes - a.front().displacement_bytes ==
               y.displacement_bytes - b.front().displacement_bytes &&
           same_shape(x, y);
  });
}

/// Copies of a group of `size` parts, wherever they lie, are a list of trips through it.
Roll roll_groups(Parts parts, std::size_t size) {
  const Parts group = parts.first(size);
  std::size_t end = size;
  while (end + size <= parts.size() && same_group(group, parts.subspan(end, size))) end += size;
  if (end == size) return {};
  Integers offsets;
  Integers lengths;
  for (std::size_t at = 0; at < end; at += size) {
    offsets.push_back(parts[at].displacement_bytes - group.front().displacement_bytes);
    lengths.push_back(1);
  }
  return {
      repeat_at(sequence({group.begin(), group.end()}), std::move(offsets), std::move(lengths), 0),
      end};
}

Roll roll_front(Parts parts) {
  Roll roll = roll_blocks(parts);
  for (std::size_t size = 1; roll.replaced == 1 && size <= std::min(max_group, parts.size() / 2);
       ++size) {
    roll = roll_groups(parts, size);
  }
  return roll.replaced == 1 ? Roll{parts.front()} : roll;
}

}  // namespace

bool reroll(Part& part) {
  if (!part.body || part.only_member() != nullptr) return false;
  std::vector<Part> rolled;
  for (Parts rest = part.body->parts; !rest.empty();) {
    Roll roll = roll_front(rest);
    rolled.push_back(std::move(roll.part));
    rest = rest.subspan(roll.replaced);
  }
  if (rolled.size() == part.body->parts.size()) return false;
  set_body(part, std::move(rolled));
  return true;
}

}  // namespace stridepack::detail
