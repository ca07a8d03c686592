// Import at a bounded cost.
#pragma once

#include <cstdint>
#include <optional>

#include "mpi/host.hpp"
#include "stridepack/datatype.hpp"

namespace stridepack::mpi {

/// The work of an import counts the arguments that it reads, and this much for each type.
inline constexpr std::int64_t work_per_type = 64;

struct Imported {
  Datatype type;
  /// Whether it holds a predefined pair such as `MPI_DOUBLE_INT`, which a host may never split.
  bool has_pairs = false;
};

/// As `import_type`, but gives up and returns nothing rather than do more than `max_work`.
std::optional<Imported> import_within(MPI_Datatype handle, std::int64_t max_work);

}  // namespace stridepack::mpi
