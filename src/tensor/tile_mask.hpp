// The part of a tiled copy that writes only what a mask selects.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/scratch.hpp"
#include "tensor/port.hpp"
#include "tensor/tile_sides.hpp"

namespace stridepack::detail {

/// It works on the tile that its sides have entered.
class TileMask {
 public:
  explicit TileMask(TileSides& sides);

  /// Allocates all that tiles of the same kind may need.
  void reserve();

  /// Returns false, having done nothing, if the mask selects all of the tile.
  bool copy_selected(bool rows_are_direct);

 private:
  void copy_runs(std::span<const std::byte> flags);
  void copy_singly(std::span<const std::byte> flags, std::int64_t count);

  TileSides& sides_;
  Port port_;
  Scratch flags_;
  std::vector<std::int32_t> selected_;
};

}  // namespace stridepack::detail
