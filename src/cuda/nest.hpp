// Nested strides on both sides, as the planners take them.
#pragma once

#include <algorithm>
#include <ranges>
#include <vector>

#include "cuda/strided_map.hpp"

namespace stridepack::detail::gpu {

struct NestAxis {
  int64_t length = 1;
  Sides<int64_t> stride_bytes;
};

using NestAxes = std::vector<NestAxis>;  ///< Outermost first.

/// Blocks at nested strides on both sides. Its stream is the blocks in order.
struct StrideNest {
  Sides<Address> origins;
  NestAxes axes;
  int64_t block_bytes = 1;
};

/// Picks one side's stride.
using Stride = int64_t Sides<int64_t>::*;
inline constexpr Stride source = &Sides<int64_t>::from;
inline constexpr Stride destination = &Sides<int64_t>::to;

inline constexpr int64_t max_grid_blocks = INT32_MAX;

inline int64_t positions(const NestAxes& axes) {
  int64_t product = 1;
  for (const NestAxis& axis : axes) product *= axis.length;
  return product;
}

inline uint64_t stride_bits(const NestAxes& axes, Stride side) {
  uint64_t bits = 0;
  for (const NestAxis& axis : axes) bits |= axis.stride_bytes.*side;
  return bits;
}

template <class Index, class Offset>
void fill_map(StridedMap<Index, Offset>& map, const NestAxes& axes) {
  for (const auto& [length, stride] : std::views::reverse(axes)) {
    if (length == 1) continue;
    map.axes[map.rank++] = {Divisor<Index>(length),
                            static_cast<Index>(length),
                            {static_cast<Offset>(stride.from), static_cast<Offset>(stride.to)}};
  }
  map.rank = std::max(map.rank, 1);
}

}  // namespace stridepack::detail::gpu
