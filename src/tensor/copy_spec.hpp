// What a copy is planned from, beside its two layouts, and what a plan is run on.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/copy/indices.hpp"
#include "stridepack/layout.hpp"
#include "tensor/axes.hpp"

namespace stridepack::detail {

struct CopySpec {
  Overflow overflow = Overflow::saturate;
  /// Of `bool` or `bit`. Only the elements at which it is true are copied.
  const Layout* mask = nullptr;
  /// For a gather or a scatter, which has no mask. The other side has a position for each index.
  Indexed indexed = {};
  /// Each element is written to the very bits from which it is read.
  bool in_place = false;
  /// How far into a cache line the destination's origin is likely to lie. A plan is right for any
  /// origin, but large tiles are faster if their edges fall on lines.
  std::int64_t line_offset_bytes = 0;
  /// It will be run many times, so planning may take longer.
  bool reused = false;
};

/// The origin of each layout, and the indices, which lie inside the indexed axis.
struct CopyOperands {
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  const std::byte* mask = nullptr;
  Indices indices = {};
};

}  // namespace stridepack::detail
