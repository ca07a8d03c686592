// Cutting the axes of a copy into boxes that fit a cache or a buffer.
#pragma once

#include <cstdint>
#include <functional>

#include "tensor/axes.hpp"

namespace stridepack::detail {

using Lengths = PerAxis<std::int64_t>;

std::int64_t volume(const Lengths& lengths);

/// Its elements are numbered in the order of the axes.
struct Tile {
  /// Of its first element on a side, but at index 0 of an indexed axis.
  [[nodiscard]] std::int64_t offset_bits(const Axes& axes, int side) const;
  /// The index of one of its elements in the shape from which the axes were made.
  [[nodiscard]] Shape index_of(const Axes& axes, std::int64_t element) const;

  Lengths starts;
  Lengths lengths;
  int kind = 0;  ///< Tiles of one kind have the same lengths.
};

/// Tiles are numbered in the order of the axes. Only the first and the last along an axis can be
/// shorter than the rest.
class Tiling {
 public:
  /// A tile first takes `line_elements[side]` along each side's shortest strides, so that it uses
  /// the cache lines that it touches there. From the innermost axis outwards, it then grows as far
  /// as it `fits`.
  Tiling(const Axes& axes, const PerSide& line_elements,
         const std::function<bool(const Lengths&)>& fits);
  /// Tiles of the given lengths, each from 1 to that of its axis.
  Tiling(const Shape& shape, const Shape& lengths);

  /// Cuts an axis as if it began `early` elements sooner, which is less than a tile's length.
  void shift(int axis, std::int64_t early);

  /// Those of kind 0, which no tile exceeds.
  [[nodiscard]] const Lengths& lengths() const { return lengths_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] int kinds() const { return kinds_; }
  [[nodiscard]] Lengths lengths_of(int kind) const;
  [[nodiscard]] Tile operator[](std::int64_t number) const;

 private:
  struct Cut {
    std::int64_t whole;
    std::int64_t early;
    std::int64_t tiles;
    std::int64_t tail;  ///< The length of a short last tile, or else 0.

    /// How many lengths tiles have along it. They are numbered: full, tail, head.
    [[nodiscard]] int kinds() const { return 1 + (tail != 0) + (early != 0); }
  };

  void cover_lines(const Axes& axes, int side, std::int64_t wanted);
  void grow(int axis, const std::function<bool(const Lengths&)>& fits);
  void count_tiles();

  Lengths lengths_;
  PerAxis<Cut> cuts_;
  std::int64_t count_ = 1;
  int kinds_ = 1;
};

}  // namespace stridepack::detail
