// Files that ranks write together, which the core does.
#include "exchange/joint_writer.hpp"
#include "mpi/exchange/host_network.hpp"
#include "stridepack/mpi_files.hpp"

namespace stridepack::mpi {

TensorWriter create(MPI_Comm comm, const Output& output, const std::vector<DeclaredTensor>& tensors,
                    const Metadata& metadata, const Poll& poll) {
  const auto plan = [&] { return detail::plan_safetensors(tensors, metadata, output.options); };
  return TensorWriter(exchange::JointWriter::make(network_of(comm), plan, output, poll));
}

TensorWriter create(MPI_Comm comm, const Output& output, Dtype dtype, const Shape& shape,
                    const Poll& poll) {
  const auto plan = [&] { return detail::plan_npy(dtype, shape, output.options); };
  return TensorWriter(exchange::JointWriter::make(network_of(comm), plan, output, poll));
}

}  // namespace stridepack::mpi
