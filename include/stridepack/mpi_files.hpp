// A tensor file that the ranks of a job write together, on a file system that they share.
#pragma once

#include <mpi.h>

#include <vector>

#include "stridepack/api.h"
#include "stridepack/tensor_writer.hpp"

namespace stridepack::mpi {

// As `stridepack::create`, and collective over an intracommunicator. The ranks give the same
// arguments, and each writes its own parts. They then all commit, discard or destroy the writer.
// Unless all commit, and each element was written by exactly one of them,
// there is no new file, and every `commit` throws. Only a commit waits for the other ranks.

[[nodiscard]] STRIDEPACK_API TensorWriter create(MPI_Comm comm, const Output& output,
                                                 const std::vector<DeclaredTensor>& tensors,
                                                 const Metadata& metadata = {},
                                                 const Poll& poll = {});
[[nodiscard]] STRIDEPACK_API TensorWriter create(MPI_Comm comm, const Output& output, Dtype dtype,
                                                 const Shape& shape, const Poll& poll = {});

}  // namespace stridepack::mpi
