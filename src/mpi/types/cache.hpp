// Exported types that last as long as their datatypes.
#pragma once

#include <mpi.h>

#include "stridepack/datatype.hpp"

namespace stridepack::mpi {

/// `export_type`, done once. Valid while `type` lives, until `MPI_Finalize` frees it.
/// `MPI_DATATYPE_NULL` if it has been freed, or if the type is past the limit of export.
MPI_Datatype cached_export(const Datatype& type);

}  // namespace stridepack::mpi
