#include "mpi/preload/communicators.hpp"

#include "mpi/preload/intercept.hpp"

namespace stridepack::mpi::preload {
namespace {

/// Forgets the handle last, because its delete callbacks may still use it.
int release(int (*host)(MPI_Comm*), MPI_Comm* comm) {
  if (comm == nullptr) return host(comm);
  MPI_Comm released = *comm;
  const int status = host(comm);
  valid_communicators.erase(released);
  return status;
}

int free_communicator(MPI_Comm* comm) { return release(STRIDEPACK_HOST(Comm_free), comm); }
int disconnect(MPI_Comm* comm) { return release(STRIDEPACK_HOST(Comm_disconnect), comm); }

}  // namespace

STRIDEPACK_INTERCEPT(Comm_free, free_communicator, (MPI_Comm * comm), (comm))
STRIDEPACK_INTERCEPT(Comm_disconnect, disconnect, (MPI_Comm * comm), (comm))

}  // namespace stridepack::mpi::preload
