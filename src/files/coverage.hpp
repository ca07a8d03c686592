// Which elements of a tensor a save or a redistribution writes, kept as a list of the parts.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "stridepack/layout.hpp"

namespace stridepack::detail {

/// Some indices along an axis, in ascending order. The step of a single one is 1.
struct Progression {
  std::int64_t first;
  std::int64_t step;
  std::int64_t count;

  [[nodiscard]] std::int64_t last() const { return first + ((count - 1) * step); }
  bool operator==(const Progression&) const = default;
};

/// The elements that a slice takes, and the rank of the job that wrote them.
struct WrittenPart {
  std::vector<Progression> axes;
  int rank = 0;
};

/// `whole` has no gaps, and `part` is not empty. Throws `invalid_argument` unless it is a slice of
/// that, with its axes in any order.
WrittenPart locate_part(const Layout& whole, const Layout& part);

/// Joins it to the last of the list if it goes on from that, so that writes in order take no room.
void add_part(std::vector<WrittenPart>& parts, WrittenPart part);

/// An element, and the ranks that wrote it: none, or two.
struct Miswritten {
  Shape index;
  std::vector<int> ranks;
};

/// The parts of one rank may overlap.
std::optional<Miswritten> find_miswritten(const Shape& shape, std::vector<WrittenPart> parts);

}  // namespace stridepack::detail
