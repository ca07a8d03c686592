// Export with a chosen limit on counts.
#pragma once

#include "stridepack/datatype.hpp"
#include "stridepack/mpi.hpp"

namespace stridepack::mpi {

/// As `export_type`, but passes the host no count above `max_count`, which is at least 2.
Type export_within(const Datatype& type, int max_count);

}  // namespace stridepack::mpi
