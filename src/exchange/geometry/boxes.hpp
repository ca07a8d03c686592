// The planner: which cells of each rank's block belong in each other's.
//
// A halo is a redistribution in which the blocks that are wanted are those that are had, with their
// ghosts, and a period adds shifted images of each block.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "datatype/node.hpp"
#include "stridepack/layout.hpp"

namespace stridepack::exchange {

/// One axis of a block. Positions count from the array's first element.
struct BlockAxis {
  std::int64_t origin = 0;  ///< The global index of position 0. That of `length` fits in 64 bits.
  std::int64_t length = 1;
  std::int64_t stride_bits = 0;
  detail::Interval inner{0, length};  ///< The positions that are not ghosts.
  std::int64_t owned = length;        ///< How many of those, from the first, others get from here.
};

/// A rank's array and its place in the global one, as all ranks know them.
struct Block {
  /// With no ghosts. Offsets count from the byte in which its first element starts.
  static Block at(const Shape& origin, const Layout& layout);
  [[nodiscard]] std::string encode() const;

  [[nodiscard]] bool empty() const;

  struct Header {
    Format format;
    std::uint8_t first_bit = 0;
    bool corners = true;  ///< Whether it wants ghosts that lie outside along several axes.
  } header;
  std::vector<BlockAxis> axes;
};

std::vector<Block> decode_blocks(const std::vector<std::string>& encoded);

/// Cells as they lie in the sender's block and in the receiver's, in the order in which they
/// travel. `to` holds no cell twice, unless its block does.
struct Intersection {
  int peer;
  Layout from;
  Layout to;
};

/// Two ranks list the intersections between them in one order.
struct Intersections {
  std::vector<Intersection> sends;
  std::vector<Intersection> receives;
};

/// There is a block for each rank, and those that are not empty have one number of axes. A period
/// of 0, or none, is an axis that ends. Where `sources` is `destinations`, no cell goes to itself.
Intersections find_intersections(int rank, const std::vector<Block>& sources,
                                 const std::vector<Block>& destinations, const Shape& periods = {});

}  // namespace stridepack::exchange
