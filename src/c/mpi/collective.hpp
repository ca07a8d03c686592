// Converting the arguments of a collective call, for the C and Fortran front ends.
#pragma once

#include <mpi.h>

#include <functional>
#include <optional>

#include "stridepack/api.h"

namespace stridepack::c {

/// Collective. Calls `step`, which must not communicate. If it throws on any rank, all throw.
STRIDEPACK_API void agree(MPI_Comm comm, const std::function<void()>& step);

/// The same, and returns what `convert` does.
template <class Convert>
auto on_every_rank(MPI_Comm comm, const Convert& convert) {
  std::optional<decltype(convert())> converted;
  agree(comm, [&] { converted.emplace(convert()); });
  return std::move(converted).value();  // NOLINT(bugprone-unchecked-optional-access)
}

/// Throws `invalid_argument` unless the communicator is Cartesian.
STRIDEPACK_API int dimensions_of(MPI_Comm cartesian);

/// Throws `mpi` unless MPI is running.
STRIDEPACK_API MPI_Comm comm_of(MPI_Fint handle);

}  // namespace stridepack::c
