// One side of a copy, a tile at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "base/arithmetic.hpp"
#include "compiler/compiler.hpp"
#include "engine/move.hpp"
#include "kernels/direction.hpp"
#include "stridepack/integers.hpp"
#include "tensor/axes.hpp"
#include "tensor/tiling.hpp"

namespace stridepack::detail {

/// Where the elements of one side are.
struct Place {
  std::byte* origin = nullptr;
  /// For the listed axis: positions that are known to lie within `listed_length`.
  const Integers* indices = nullptr;
  std::int64_t listed_length = 0;
};

/// Whether a program moves one side faster than a table of its blocks. It does unless the blocks
/// are too few to repay compiling it, or its innermost loops too short for a kernel.
bool suits_program(std::span<const Axis> axes, int side, std::int64_t element_bits);

/// Moves stored elements between a tile in memory and a buffer, in which they are adjacent and a
/// packed element takes a byte. Offsets count bytes from the origin, or bits if elements are
/// packed.
class Port {
 public:
  /// With `large`, stores may bypass the cache, and `finish_streaming` must follow.
  Port(const Axes& axes, int side, const Place& place, Direction direction, bool large);

  /// The tile must stay as it is until the next call.
  void enter(const Tile& tile);

  /// Allocates all that tiles of the entered kind need.
  void reserve();

  /// In a buffer.
  [[nodiscard]] std::int64_t element_bytes() const { return element_bytes_; }
  /// The elements within each trip through the first `outer_axes` are adjacent in memory, unless
  /// they are packed. There are `row_elements` of them.
  [[nodiscard]] int outer_axes() const { return outer_axes_; }
  [[nodiscard]] std::int64_t row_elements() const { return row_elements_; }
  [[nodiscard]] bool packed() const { return unit_bits_ == 1; }
  [[nodiscard]] std::byte* at(std::int64_t offset) const {
    return displaced(place_.origin, offset);
  }

  /// Of each trip through the first `axes` axes. Valid until the next call of any function.
  std::span<std::int64_t> offsets(int axes);

  void move_tile(std::byte* buffer);
  void move_elements(std::span<const std::int64_t> offsets, std::byte* buffer) const;

 private:
  /// The program of the axes inside the listed one, or of all, for one shape of tile.
  struct Compiled {
    Compiled(const Datatype& type, Direction direction, bool large);

    Program program;
    BoundProgram bound;
    TypedBuffer job;
  };

  [[nodiscard]] std::int64_t stride(int axis) const {
    return axes_.axes[axis].strides_bits[side_] / unit_bits_;
  }
  void move_bit_rows(std::byte* buffer);
  void move_blocks(std::span<const std::int64_t> offsets, std::int64_t block_bytes,
                   std::byte* buffer) const;
  /// Null unless the tile has strided rows of whole bytes, and `suits_program`.
  const Compiled* compiled();

  const Axes& axes_;
  int side_;
  Place place_;
  Direction direction_;
  bool large_;
  int rank_ = static_cast<int>(axes_.axes.size());
  int unit_bits_ = axes_.element_bits[side_] < 8 ? 1 : 8;
  std::int64_t element_bytes_ = (axes_.element_bits[side_] + 7) / 8;
  int listed_axis_ = -1;

  const Tile* tile_ = nullptr;
  std::int64_t first_offset_ = 0;  ///< Apart from the listed axis.
  int outer_axes_ = 0;
  std::int64_t row_elements_ = 0;
  std::vector<std::int64_t> offsets_;
  std::map<std::uint64_t, std::optional<Compiled>> compiled_;  ///< By `Tile::kind`.
};

}  // namespace stridepack::detail
