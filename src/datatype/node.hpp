// What a Datatype points to. Every constructor reduces to one of three shapes, so that bounds,
// lowering and export need not know the constructors.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "base/slot.hpp"
#include "stridepack/datatype.hpp"
#include "stridepack/integers.hpp"

namespace stridepack::detail {

/// `count` blocks of `blocklen` items, then one shorter block of `tail` items.
struct Level {
  std::int64_t displacement_bytes = 0;
  std::int64_t count = 1;
  std::int64_t stride_bytes = 0;  ///< From block to block.
  std::int64_t blocklen = 1;
  std::int64_t step_bytes = 0;  ///< From item to item within a block.
  std::int64_t tail = 0;
};

/// Regular repetition. The first level repeats `type`, and each later one the level before it.
struct Nest {
  std::vector<Level> levels;
  Datatype type;
};

/// Listed blocks, each of items an extent apart. It points into its node's arguments.
struct Blocks {
  const Integers* blocklens = nullptr;  ///< Null if every block has `common_blocklen`.
  std::int64_t common_blocklen = 0;
  const Integers* displacements = nullptr;
  std::int64_t bytes_per_displacement = 1;
  std::span<const Datatype> types;  ///< One for all blocks, or one each.

  [[nodiscard]] std::int64_t count() const { return displacements->size(); }
  [[nodiscard]] std::int64_t blocklen(std::int64_t block) const {
    return blocklens != nullptr ? (*blocklens)[block] : common_blocklen;
  }
  [[nodiscard]] bool same_blocklens() const { return blocklens == nullptr || blocklens->uniform(); }
  /// Known not to overflow only for a block that holds data or markers.
  [[nodiscard]] std::int64_t displacement_bytes(std::int64_t block) const {
    return (*displacements)[block] * bytes_per_displacement;
  }
  [[nodiscard]] const Datatype& type(std::int64_t block) const {
    return types[types.size() == 1 ? 0 : block];
  }
};

using Arrangement = std::variant<Basic, Nest, Blocks>;

/// A lower and an upper bound, in bytes. For markers, `high` may be below `low`.
struct Interval {
  std::int64_t low = 0;
  std::int64_t high = 0;
};

inline std::int64_t length(Interval interval) { return interval.high - interval.low; }

inline Interval hull(Interval a, Interval b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

/// What the standard's formulas need to know of a typemap.
struct Summary {
  std::int64_t size = 0;
  std::int64_t external_size = 0;
  std::int64_t elements = 0;
  std::int64_t alignment = 1;
  Interval data;  ///< Zero while `size` is.
  std::optional<Interval> markers;
  std::optional<Basic> only_basic;  ///< If all elements are of one type.
};

struct Node {
  Arrangement shape;
  Summary summary;
  std::int64_t lb = 0;
  std::int64_t extent = 0;

  Constructor constructor = Constructor::predefined;
  std::vector<Argument> arguments;
  int depth = 0;

  // Caches, each filled on first use.
  Slot signature;
  Slot single_plan;
  Slot repeated_plan;
  Slot typed_plan;
  Slot exported;
};

/// The types that a shape repeats.
inline std::span<const Datatype> children(const Arrangement& shape) {
  if (const auto* nest = std::get_if<Nest>(&shape)) return {&nest->type, 1};
  if (const auto* blocks = std::get_if<Blocks>(&shape)) return blocks->types;
  return {};
}

}  // namespace stridepack::detail
