// Types that a host moves otherwise than their typemap says, although it reports the right size
// and true bounds. docs/mpi.md has an example of each.
#pragma once

#include <cstdint>

#include "datatype/node.hpp"
#include "mpi/host.hpp"
#include "stridepack/datatype.hpp"

namespace stridepack::mpi {

/// Hosts disagree on what the other blocks do to the bounds.
inline bool holds_data(const detail::Blocks& blocks, std::int64_t block) {
  return blocks.blocklen(block) != 0 && blocks.type(block).size() != 0;
}

/// Throws `mpi` if the host may misplace the blocks of the outermost constructor, or whole items.
/// `type` has the standard's bounds, and its parts have the host's.
void refuse_misplaced_blocks(const Datatype& type, const HostBounds& host);

/// The elements, anywhere in a type, that some version of the host miscopies.
struct ElementQuirks {
  /// Reals of more than 8 bytes, of which it may copy only the first 10.
  bool wide_reals = false;
  /// Complex numbers at distances that are not multiples of their size, which Open MPI 5 rounds.
  bool off_grid_complex = false;
  /// Distances that are not multiples of an element's alignment, which Open MPI 5 rounds where a
  /// fragment has room for just one block.
  bool unaligned = false;
};

ElementQuirks element_quirks(const Datatype& type);

}  // namespace stridepack::mpi
