// Random layouts of the shapes that have kernels of their own, long enough to reach vector loops.
#pragma once

#include <cstdint>

#include "stridepack/datatype.hpp"
#include "support/random.hpp"

namespace stridepack::support {

struct Items {
  Datatype type;
  std::int64_t count = 1;
};

/// Blocks of `width_bytes` under a short, long, negative, zero or power-of-two stride.
Items strided_blocks_of(std::int64_t width_bytes, Random& random);
Items short_blocks(Random& random);
Items long_blocks(Random& random);
/// Two to five loops around a block.
Items nests(Random& random);

/// Matrices with padded rows and flipped axes.
Items transposes(Random& random);
/// Too few columns of a tall matrix to fill a vector.
Items few_columns(Random& random);
/// Three to five axes in any order.
Items permutations(Random& random);
/// From 2 to 16 channels, taken apart or put together.
Items channels(Random& random);
/// Runs read backwards, and pixels with their channels in another order.
Items reversals(Random& random);
/// One face of a grid that spans `span_bytes`, across its rows, or both.
Items faces(std::int64_t span_bytes, Random& random);

/// Structs in an array, under strides, or picked by a list of indices or of runs.
Items records(Random& random);
/// Blocks of one length, sorted or not.
Items index_lists(Random& random);
Items ragged_lists(Random& random);
Items masks(Random& random);

}  // namespace stridepack::support
