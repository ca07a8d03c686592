// Random nested datatypes.
#pragma once

#include <cstdint>
#include <vector>

#include "stridepack/datatype.hpp"
#include "support/random.hpp"

namespace stridepack::support {

std::vector<Basic> all_basics();

struct TypeOptions {
  std::vector<Basic> basics = all_basics();
  /// If there are any, these stand in for the predefined types.
  std::vector<Datatype> leaves = {};
  /// This many consecutive items of the type never overlap, so they can be unpacked.
  std::int64_t disjoint_items = 0;
  int max_depth = 4;
  std::int64_t max_elements = 512;
  /// The most that a bound may differ from 0.
  std::int64_t max_offset_bytes = 1 << 14;
};

/// A small derived type. Over many calls there come all constructors, zero counts, shared nodes,
/// and negative, zero and unaligned strides and extents.
Datatype random_type(Random& random, const TypeOptions& options = {});

}  // namespace stridepack::support
