// The axes of a copy, put in the order in which one of its sides lies in memory.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "stridepack/datatype.hpp"
#include "stridepack/layout.hpp"

namespace stridepack::detail {

inline constexpr int source_side = 0;
inline constexpr int destination_side = 1;
inline constexpr int mask_side = 2;
inline constexpr int max_sides = 3;
using PerSide = std::array<std::int64_t, max_sides>;

struct Axis {
  std::int64_t length = 1;
  PerSide strides_bits{};
  bool listed = false;  ///< One side takes its positions from a list of indices.
};

Datatype datatype_of(std::span<const Axis> axes, int side, std::int64_t element_bytes);

/// Axes of length 1 are dropped, and the rest are turned and sorted so that the leading side
/// ascends. Neighbours are joined where every side allows it. At least one axis is left.
class Axes {
 public:
  /// The shape is not empty, and is that of each layout apart from `listed_axis`. That one, if
  /// there is one, is kept as it is.
  Axes(const Shape& shape, std::initializer_list<const Layout*> layouts, int leading_side,
       int listed_axis = -1);

  /// Whether a side is one block, whose elements lie in the order of the axes.
  [[nodiscard]] bool dense(int side) const;

  /// If each row of the two sides is whole bytes of packed elements, makes the bytes the elements.
  bool widen_to_bytes();

  /// The bytes of a side from its first element, in the order of the axes.
  [[nodiscard]] Datatype datatype(int side) const {
    return datatype_of(axes, side, element_bits[side] / 8);
  }

  /// The index, in the original shape, of the element at a place in that order.
  [[nodiscard]] Shape index_of(std::int64_t position) const;

  std::vector<Axis> axes;  ///< Outermost first.
  PerSide offsets_bits{};  ///< Of the first element.
  PerSide element_bits{};

 private:
  struct Origin {
    std::uint8_t axis;
    bool reversed;
  };

  const Shape& shape_;
  std::array<Origin, max_rank> origins_;  ///< Of each axis before any were joined.
  int origin_count_ = 0;
};

}  // namespace stridepack::detail
