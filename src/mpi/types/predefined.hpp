// MPI's predefined types and stridepack's.
#pragma once

#include "mpi/types/contents.hpp"
#include "stridepack/datatype.hpp"

namespace stridepack::mpi {

/// Throws `mpi` for a name that is neither in the standard nor one of the host's known extras.
Datatype import_named(MPI_Datatype handle);

/// For the three `MPI_COMBINER_F90_` types.
Datatype import_fortran_kind(const Numbers& numbers, std::int64_t size);

/// Throws `mpi` if MPI's C types have no such type.
MPI_Datatype named_handle(Basic basic);

}  // namespace stridepack::mpi
