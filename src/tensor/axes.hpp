// The axes of a copy, put in the order in which one of its sides lies in memory.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>

#include "stridepack/layout.hpp"
#include "tensor/per_axis.hpp"

namespace stridepack::detail {

inline constexpr int source_side = 0;
inline constexpr int destination_side = 1;
inline constexpr int mask_side = 2;
inline constexpr int max_sides = 3;
using PerSide = std::array<std::int64_t, max_sides>;

struct Axis {
  std::int64_t length;
  PerSide strides_bits;
};

/// The side of a gather or a scatter that takes its positions along an axis from a list of indices.
struct Indexed {
  int side = -1;
  int axis = -1;
};

/// Axes of length 1 are dropped, and the rest are turned and sorted so that the leading side
/// ascends. Neighbours are joined where every side allows it. At least one axis is left.
class Axes {
 public:
  /// The shape is not empty, and is that of each layout apart from the indexed axis, which is kept
  /// as it is. A side that is null is left out.
  Axes(const Shape& shape, std::initializer_list<const Layout*> layouts, int leading_side,
       Indexed indexed = {});

  [[nodiscard]] int rank() const { return axes.size(); }
  [[nodiscard]] std::int64_t elements() const;
  [[nodiscard]] bool has_mask() const { return element_bits[mask_side] != 0; }
  /// Or -1, if that side has no indices.
  [[nodiscard]] int indexed_axis(int side) const {
    return side == indexed_.side ? indexed_.axis : -1;
  }
  /// What a negative index counts back from.
  [[nodiscard]] std::int64_t indexed_length() const { return indexed_length_; }

  /// Whether a side is one block, whose elements lie in the order of the axes.
  [[nodiscard]] bool dense(int side) const;

  /// For two sides of one format. Returns whether the elements are whole bytes, after making bytes
  /// the elements if each row of packed ones is whole bytes.
  bool widen_to_bytes();

  /// The index, in the original shape, of the element at a place in the order of the axes.
  [[nodiscard]] Shape index_of(std::int64_t position) const;

  PerAxis<Axis> axes;      ///< Outermost first.
  PerSide offsets_bits{};  ///< Of the first element.
  PerSide element_bits{};

 private:
  struct Origin {
    std::int64_t length;
    int axis;
    bool reversed;
  };

  PerAxis<Origin> origins_;  ///< Of each axis before any were joined.
  int original_rank_;
  Indexed indexed_;
  std::int64_t indexed_length_ = 0;
};

}  // namespace stridepack::detail
