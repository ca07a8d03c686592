// Whether a layout holds some byte twice, or shares one with another.
#pragma once

#include <cstdint>

#include "compiler/compiler.hpp"
#include "compiler/strided_blocks.hpp"

namespace stridepack::detail {

/// The start of a program's stream. It is not empty, and ends on a whole unit of the root unless
/// the root is a single block.
struct Prefix {
  const Program& program;
  std::int64_t bytes;
};

/// `undecided` only past the limits in docs/limits.md, and then quickly.
Overlap find_overlap(Prefix layout);

/// The source's origin lies at the destination's offset `source_offset`, and it may overlap itself.
/// The result is `none` only if no byte is in both, and exact if the destination holds none twice.
Overlap find_shared(Prefix source, std::int64_t source_offset, Prefix destination);

}  // namespace stridepack::detail
