#include "mpi/types/quirks.hpp"

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <variant>

#include "datatype/node.hpp"

namespace stridepack::mpi {
namespace {

using detail::Blocks;
using detail::fail;
using detail::Level;
using detail::Nest;
using detail::Node;
using std::int64_t;

bool has_empty_member(const Datatype& type) {
  if (type.constructor() != Constructor::structure) return false;
  const auto& blocks = std::get<Blocks>(type.node().shape);
  for (int64_t block = 0; block < blocks.count(); ++block) {
    if (blocks.blocklen(block) != 0 && blocks.type(block).size() == 0) return true;
  }
  return false;
}

bool repeats_negative_extent(const Datatype& type) {
  return type.constructor() != Constructor::resized &&
         std::ranges::any_of(children(type.node().shape), [](const Datatype& part) {
           return part.size() != 0 && part.extent() < 0;
         });
}

/// All of a derived type's own distances, ORed, so that a power of two divides each of them if it
/// divides the result.
int64_t distance_bits(const Node& node) {
  int64_t bits = node.extent;
  if (const auto* nest = std::get_if<Nest>(&node.shape)) {
    for (const Level& level : nest->levels) {
      bits |= level.displacement_bytes | level.stride_bytes | level.step_bytes;
    }
    return bits;
  }
  const auto& blocks = std::get<Blocks>(node.shape);
  for (int64_t block = 0; block < blocks.count(); ++block) {
    if (holds_data(blocks, block)) bits |= blocks.displacement_bytes(block);
  }
  return bits;
}

class ElementSearch {
 public:
  /// Returns the size of the largest complex number in `type`, or 0.
  int64_t visit(const Datatype& type) {
    if (type.constructor() == Constructor::predefined) return visit_element(type);
    if (type.size() == 0) return 0;
    if (const auto seen = seen_.find(&type.node()); seen != seen_.end()) return seen->second;
    int64_t complex_size = 0;
    for (const Datatype& part : children(type.node().shape)) {
      complex_size = std::max(complex_size, visit(part));
    }
    if (host_is_open_mpi) {
      const int64_t distances = distance_bits(type.node());
      found.off_grid_complex |= complex_size != 0 && distances % complex_size != 0;
      found.unaligned |= distances % type.alignment() != 0;
    }
    return seen_[&type.node()] = complex_size;
  }

  ElementQuirks found;

 private:
  int64_t visit_element(const Datatype& type) {
    const Basic basic = type.basic();
    found.wide_reals = found.wide_reals || basic == Basic::long_double ||
                       basic == Basic::long_double_complex || basic == Basic::float128;
    // Only complex numbers are less aligned than they are long.
    return type.size() > type.alignment() ? type.size() : 0;
  }

  std::unordered_map<const Node*, int64_t> seen_;
};

}  // namespace

void refuse_misplaced_blocks(const Datatype& type, const HostBounds& host) {
  if (type.size() == 0) return;
  if (host_is_open_mpi && type.size() == type.true_extent() && host.extent != type.size() &&
      has_empty_member(type)) {
    fail(ErrorCode::mpi,
         "an empty member gives a struct of {} bytes an extent of {}, which Open MPI may ignore",
         type.size(), host.extent);
  }
  if (!host_is_open_mpi && repeats_negative_extent(type)) {
    fail(ErrorCode::mpi, "MPICH may misplace the items of a {} of a type with a negative extent",
         name(type.constructor()));
  }
}

ElementQuirks element_quirks(const Datatype& type) {
  ElementSearch search;
  search.visit(type);
  return search.found;
}

}  // namespace stridepack::mpi
