// Where one side's part of a tile lies, and its way to or from a buffer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/arithmetic.hpp"
#include "kernels/direction.hpp"
#include "tensor/copy_spec.hpp"
#include "tensor/tile_plan.hpp"

namespace stridepack::detail {

/// In a buffer, elements are adjacent and a packed one takes a byte. Offsets count bytes from the
/// origin, or bits if elements are packed.
class TileSide {
 public:
  /// `table` has room for the plan's `table_entries`.
  TileSide(const TilePlan& plan, int side, const CopyOperands& operands, const Tile& tile,
           std::int64_t* table);

  [[nodiscard]] const SidePlan& plan() const { return plan_; }
  [[nodiscard]] std::byte* at(std::int64_t offset) const { return displaced(origin_, offset); }
  /// Of each trip through the first `axes` axes. The next call, or `move_tile`, overwrites them.
  [[nodiscard]] std::span<std::int64_t> offsets(int axes) const;

  // The destination is written from the buffer, and the other sides are read into it.
  void move_tile(std::byte* buffer) const;
  void move_elements(std::span<const std::int64_t> offsets, std::byte* buffer) const;

 private:
  [[nodiscard]] bool packed() const { return element_bits_ < 8; }
  [[nodiscard]] std::int64_t in_units(std::int64_t bits) const {
    return packed() ? bits : bits / 8;
  }
  [[nodiscard]] std::int64_t stride(int axis) const {
    return in_units(axes_.axes[axis].strides_bits[side_]);
  }
  void move_blocks(ListMove move, std::span<const std::int64_t> offsets, std::int64_t elements,
                   std::byte* buffer) const;

  const Axes& axes_;
  const SidePlan& plan_;
  const Tile& tile_;
  int side_;
  std::byte* origin_;
  const Indices& indices_;
  std::int64_t* table_;
  int element_bits_ = static_cast<int>(axes_.element_bits[side_]);
  int indexed_axis_ = axes_.indexed_axis(side_);
  Direction direction_ = side_ == destination_side ? Direction::unpack : Direction::pack;
};

}  // namespace stridepack::detail
