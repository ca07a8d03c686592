// MPI as the network of an exchange.
#pragma once

#include <mpi.h>

#include <memory>

#include "exchange/network.hpp"

namespace stridepack::mpi {

/// Collective. It has its own copy of the communicator, which must not be an intercommunicator.
std::unique_ptr<exchange::Network> network_of(MPI_Comm comm);

}  // namespace stridepack::mpi
