// Keeps each executor and joint writer past its owner, until the other ranks are done with it.
#pragma once

#include <mpi.h>

#include <list>
#include <memory>

#include "exchange/executor.hpp"

namespace stridepack::exchange {
class JointWriter;
}  // namespace stridepack::exchange

namespace stridepack::mpi {

class ExchangeHandle {
 public:
  struct Entry;

  /// Collective, as the executor's constructor is, over the `network` of `comm`. It also frees
  /// those that have settled.
  ExchangeHandle(MPI_Comm comm, std::unique_ptr<exchange::Network> network,
                 const exchange::Plan& plan);
  ExchangeHandle(MPI_Comm comm, std::shared_ptr<exchange::JointWriter> writer);
  ExchangeHandle(const ExchangeHandle&) = delete;
  ExchangeHandle& operator=(const ExchangeHandle&) = delete;
  /// Leaves the exchange, and waits for no other rank.
  ~ExchangeHandle();

  /// Not for a writer. Throws `mpi` once MPI has been finalized.
  exchange::Executor* operator->() const;

 private:
  std::list<Entry>::iterator entry_;
};

}  // namespace stridepack::mpi
