// A tensor travels as boxes of one shape, but for those at its far edges. They come in C order, and
// each holds its elements in C order. Unlike a range of rows, a box can use whole cache lines at
// both ends of a transpose.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

#include "base/scratch.hpp"
#include "kernels/direction.hpp"
#include "tensor/copy_plan.hpp"
#include "tensor/tiling.hpp"
#include "wire/head.hpp"

namespace stridepack::wire {

/// How `source` is sent by a transport that is not `head`, in tiles of at most `tile_bytes`. With
/// `head`, it is one tile.
Description describe(const Layout& source, TileTransport transport, std::int64_t tile_bytes);

/// Copies between the tiles of a description and one layout of its shape.
class TileCopier {
 public:
  /// The cast exists, and a destination does not overlap itself.
  TileCopier(const Description& description, Layout layout, detail::Direction direction,
             Overflow overflow = Overflow::saturate);

  struct Kind {
    detail::CopyPlan plan;
    std::int64_t bytes;
    bool verbatim;  ///< Whether the layout holds just these bytes, in one block.
  };
  struct Tile {
    const Kind& kind;
    std::int64_t number;
    std::byte* memory;
  };

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] Overflow overflow() const { return overflow_; }
  /// The layout counts from `origin`.
  Tile tile(std::int64_t number, std::byte* origin);
  /// Throws `CastError`, with the index in the whole.
  void copy(const Tile& tile, std::byte* packed, detail::Scratch& scratch) const;

 private:
  Format travelling_;
  detail::Tiling tiling_;
  Layout layout_;
  detail::Direction direction_;
  Overflow overflow_;
  /// By the kind in the tiling, and by the first bit in a byte.
  std::map<std::pair<int, int>, Kind> kinds_;
};

std::int64_t count_tiles(const Description& description);

}  // namespace stridepack::wire
