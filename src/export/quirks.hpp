// Where the host, an MPI library, moves a type otherwise than its typemap says.
// docs/mpi-differences.md has an example of each.
#pragma once

#include <climits>
#include <cstdint>
#include <string_view>

#include "datatype/node.hpp"
#include "stridepack/api.h"
#include "stridepack/datatype.hpp"

namespace stridepack::detail {

struct MpiHost {
  bool open_mpi = false;
  /// Open MPI 5 may round a stride down to a multiple of the element's alignment.
  bool rounds_strides = false;
  /// MPICH 4.0 takes the second byte of a gap-free type's handle for the size of its elements, and
  /// packs only a multiple of that.
  bool reads_size_in_handle = false;
  /// Intel MPI takes blocks without gaps to be adjacent if their stride in bytes is their length in
  /// items.
  bool confuses_stride_units = false;
  /// The largest count that a constructor is given. It is at least 2.
  int max_count = INT_MAX;
};

/// From the text of `MPI_Get_library_version`, since a program that was built for one release runs
/// under others. A release is taken to have its family's faults unless it is known not to.
STRIDEPACK_API MpiHost identify_mpi_host(std::string_view library_version);

/// Hosts disagree on what the other blocks do to the bounds.
inline bool holds_data(const Blocks& blocks, std::int64_t block) {
  return blocks.blocklen(block) != 0 && blocks.type(block).size() != 0;
}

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

STRIDEPACK_API ElementQuirks element_quirks(const Datatype& type, bool open_mpi);

}  // namespace stridepack::detail
