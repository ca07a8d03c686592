// From MPI's combiners to stridepack's constructors.
#pragma once

#include <vector>

#include "mpi/types/contents.hpp"
#include "stridepack/datatype.hpp"

namespace stridepack::mpi {

/// The derived type that the standard defines for these arguments.
Datatype combine(const Numbers& numbers, const std::vector<Datatype>& types);

}  // namespace stridepack::mpi
