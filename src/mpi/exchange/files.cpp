// Files that ranks write together, which the core does.
#include "exchange/joint_writer.hpp"
#include "mpi/exchange/handle.hpp"
#include "mpi/exchange/host_network.hpp"
#include "stridepack/mpi_files.hpp"

namespace stridepack::mpi {
namespace {

TensorWriter writer_on(MPI_Comm comm, const std::function<detail::SavePlan()>& make_plan,
                       const Output& output, const Poll& poll) {
  const auto writer = exchange::JointWriter::make(network_of(comm), make_plan, output, poll);
  return TensorWriter({std::make_shared<ExchangeHandle>(comm, writer), writer.get()});
}

}  // namespace

TensorWriter create(MPI_Comm comm, const Output& output, const std::vector<DeclaredTensor>& tensors,
                    const Metadata& metadata, const Poll& poll) {
  const auto plan = [&] { return detail::plan_safetensors(tensors, metadata, output.options); };
  return writer_on(comm, plan, output, poll);
}

TensorWriter create(MPI_Comm comm, const Output& output, Dtype dtype, const Shape& shape,
                    const Poll& poll) {
  const auto plan = [&] { return detail::plan_npy(dtype, shape, output.options); };
  return writer_on(comm, plan, output, poll);
}

}  // namespace stridepack::mpi
