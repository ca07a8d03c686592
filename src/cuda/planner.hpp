// The choice of a kernel, its word and its grid. Each function throws `limit` for more than 2^41
// words, which no grid holds.
#pragma once

#include <vector>

#include "cuda/launch.hpp"

namespace stridepack::detail::gpu {

struct NestAxis {
  int64_t length = 1;
  Sides<int64_t> stride_bytes;
};

/// Blocks at nested strides on both sides. Its stream is the blocks in order.
struct StrideNest {
  Sides<Address> origins;
  std::vector<NestAxis> axes;  ///< Outermost first.
  int64_t block_bytes = 1;
};

/// Bytes of a stream, from `begin` to before `end`. It is not empty.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;
};

/// Tiles for a transpose, and words otherwise.
Launch plan_strides(StrideNest nest, Range range);

/// `origins` are where the stream's position 0 lies on each side. The lowest set bit of
/// `alignment_bits` is the widest word that the program allows.
Launch plan_program(const ProgramMap& map, Sides<Address> origins, uint64_t alignment_bits,
                    Range range);

/// The blocks are single elements. Throws `invalid_argument` if they are not aligned.
Launch plan_cast(const StrideNest& nest, const FloatCast& cast);

}  // namespace stridepack::detail::gpu
