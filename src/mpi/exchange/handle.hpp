// Keeps each executor past its owner, until the other ranks are done with it.
#pragma once

#include <mpi.h>

#include <list>
#include <memory>

#include "exchange/executor.hpp"

namespace stridepack::mpi {

class ExchangeHandle {
 public:
  struct Entry;

  /// Collective, as the executor's constructor is, over the `network` of `comm`. It also frees
  /// those that have settled.
  ExchangeHandle(MPI_Comm comm, std::unique_ptr<exchange::Network> network,
                 const exchange::Plan& plan);
  ExchangeHandle(const ExchangeHandle&) = delete;
  ExchangeHandle& operator=(const ExchangeHandle&) = delete;
  /// Leaves the exchange, and waits for no other rank.
  ~ExchangeHandle();

  /// Throws `mpi` once MPI has been finalized.
  exchange::Executor* operator->() const;

 private:
  std::list<Entry>::iterator entry_;
};

}  // namespace stridepack::mpi
