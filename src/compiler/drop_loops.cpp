#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "compiler/passes.hpp"

namespace stridepack::detail {
namespace {

/// A longer sequence stays a loop of one trip. Its body then stays shared, so a type that doubles
/// at every level is measured, and refused, without being written out.
constexpr std::size_t max_spliced_parts = 16;

bool is_short_sequence(const Part& part) {
  return part.is_sequence() && part.body->parts.size() <= max_spliced_parts;
}

}  // namespace

bool drop_loops(Part& part) {
  const Part* member = part.only_member();
  if (member == nullptr) return false;
  if (part.units == 1) {
    part = shifted(*member, part.displacement_bytes);
    return true;
  }
  if (!member->is_sequence()) return false;
  part.body = std::shared_ptr(member->body);
  return true;
}

bool splice_sequences(Part& part) {
  if (!part.body || std::ranges::none_of(part.body->parts, is_short_sequence)) return false;
  require_descriptors(part.descriptors());
  std::vector<Part> parts;
  for (const Part& member : part.body->parts) {
    if (!is_short_sequence(member)) {
      parts.push_back(member);
      continue;
    }
    for (const Part& inner : member.body->parts) {
      parts.push_back(shifted(inner, member.displacement_bytes));
    }
  }
  set_body(part, std::move(parts));
  return true;
}

}  // namespace stridepack::detail
