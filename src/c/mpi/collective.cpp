#include "c/mpi/collective.hpp"

#include "exchange/agreement.hpp"
#include "mpi/exchange/host_network.hpp"
#include "mpi/host.hpp"

namespace stridepack::c {

void agree(MPI_Comm comm, const std::function<void()>& step) {
  exchange::agree(*mpi::network_of(comm), step);
}

int dimensions_of(MPI_Comm cartesian) { return static_cast<int>(mpi::grid_of(cartesian).size()); }

MPI_Comm comm_of(MPI_Fint handle) {
  mpi::require_running();
  return MPI_Comm_f2c(handle);
}

}  // namespace stridepack::c
