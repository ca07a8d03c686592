// MPI as the network of an exchange.
#pragma once

#include <mpi.h>

#include <memory>
#include <vector>

#include "exchange/geometry/halo.hpp"
#include "exchange/network.hpp"

namespace stridepack::mpi {

/// Collective. It has its own copy of the communicator, which must not be an intercommunicator.
std::unique_ptr<exchange::Network> network_of(MPI_Comm comm);

/// Throws `invalid_argument` unless the communicator is Cartesian.
std::vector<exchange::Dimension> grid_of(MPI_Comm comm);

}  // namespace stridepack::mpi
