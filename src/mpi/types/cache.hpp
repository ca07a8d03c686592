// Exported types that last as long as their datatypes.
#pragma once

#include <mpi.h>

#include <cstdint>

#include "stridepack/datatype.hpp"

namespace stridepack::mpi {

/// `export_type`, done once. Valid while `type` lives, until `MPI_Finalize` frees it.
/// `MPI_DATATYPE_NULL` if it has been freed, or if the type is past the limit of export.
MPI_Datatype cached_export(const Datatype& type);

/// Counts a message of `bytes`, and returns whether the type's messages so far would have repaid
/// its export. So a long list that is used once is never exported.
bool repays_export(const Datatype& type, std::int64_t bytes);

}  // namespace stridepack::mpi
