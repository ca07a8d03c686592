// A readable account of how a datatype is moved.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "stridepack/api.h"
#include "stridepack/datatype.hpp"

namespace stridepack {

struct ExplainedDescriptor {
  int depth = 0;     ///< The number of loops around it.
  std::string text;  ///< One line, such as "loop at 35384: 64 trips, stride 34848".
  /// The kernels that move its whole blocks or trips. Empty for the end of a loop, and for a loop
  /// whose body is walked.
  std::string pack_kernel;
  std::string unpack_kernel;
};

/// The byte program that moves `count` items, one entry per descriptor. Empty without data.
STRIDEPACK_API std::vector<ExplainedDescriptor> explain(const Datatype& type,
                                                        std::int64_t count = 1);

/// The mean length of the contiguous blocks in which `count` items are moved, rounded down. It is
/// their packed size only if they are one block. It compiles the type, and is then instant.
STRIDEPACK_API std::int64_t mean_block_bytes(const Datatype& type, std::int64_t count = 1);

/// Which bytes of memory `count` items use, in equal cells from their true lower bound.
struct Coverage {
  std::int64_t first_offset = 0;
  std::int64_t span_bytes = 0;
  std::int64_t cell_bytes = 1;
  /// For each cell, how many packed bytes come from it: above `cell_bytes` only with overlap.
  std::vector<std::int64_t> used_bytes;
  /// False if the layout has so many blocks that `used_bytes` was estimated from a sample.
  bool exact = true;
};

STRIDEPACK_API Coverage coverage(const Datatype& type, std::int64_t count, int max_cells);

}  // namespace stridepack
