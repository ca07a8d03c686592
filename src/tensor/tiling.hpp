// Cutting a copy into boxes that stay in the cache.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "tensor/axes.hpp"

namespace stridepack::detail {

/// Its elements are numbered in the order of the axes.
struct Tile {
  std::array<std::int64_t, max_rank> starts;
  std::array<std::int64_t, max_rank> lengths;
  std::int64_t elements = 0;
  std::uint64_t kind = 0;  ///< Tiles of one kind have the same lengths.
};

/// A tile is long enough along each side's shortest strides to use the cache lines that it touches
/// there, and then along the innermost axes to be worth its set-up.
class Tiling {
 public:
  /// The axes must outlive it. Side `listed_side` is scattered along a listed axis. `destination`
  /// is the origin of the side that is written, whose cache lines are not split between tiles if
  /// that can be helped.
  Tiling(const Axes& axes, int listed_side, const std::byte* destination);

  [[nodiscard]] std::int64_t count() const { return count_; }
  /// Of the largest tile.
  [[nodiscard]] std::int64_t elements() const { return elements_; }
  void locate(std::int64_t number, Tile& tile) const;
  /// The numbers of some tiles, among which is one of each kind.
  [[nodiscard]] std::vector<std::int64_t> samples() const;
  /// Where an element of a tile comes among those of the whole copy.
  [[nodiscard]] std::int64_t position(const Tile& tile, std::int64_t element) const;

 private:
  void cover_lines(int side, bool listed);
  void lengthen(int axis, std::int64_t wanted);
  void align(const std::byte* destination);
  [[nodiscard]] std::int64_t early(std::int64_t axis) const {
    return axis == aligned_axis_ ? early_ : 0;
  }

  const Axes& axes_;
  std::array<std::int64_t, max_rank> lengths_;
  std::array<std::int64_t, max_rank> counts_;  ///< Of the tiles along each axis.
  /// The tiles along this axis start some elements early, so the first is short.
  int aligned_axis_ = -1;
  std::int64_t early_ = 0;
  std::int64_t elements_ = 1;
  std::int64_t count_ = 1;
};

}  // namespace stridepack::detail
