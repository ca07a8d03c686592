// Keeps each participant past its owner, until the other ranks are done with it.
#pragma once

#include <mpi.h>

#include <list>
#include <memory>

#include "exchange/network.hpp"
#include "mpi/host.hpp"

namespace stridepack::mpi {

class ExchangeHandle {
 public:
  struct Entry;

  /// All ranks of `comm` make theirs in one order. It also frees those that have settled.
  ExchangeHandle(MPI_Comm comm, std::shared_ptr<exchange::Participant> participant);
  ExchangeHandle(const ExchangeHandle&) = delete;
  ExchangeHandle& operator=(const ExchangeHandle&) = delete;
  /// Leaves, and waits for no other rank.
  ~ExchangeHandle();

 private:
  std::list<Entry>::iterator entry_;
};

/// Throws unless an exchange with this state can take a step.
template <class State>
State& usable(const std::unique_ptr<State>& state) {
  if (!state) detail::fail(ErrorCode::invalid_argument, "the exchange was moved from");
  require_running();
  return *state;
}

}  // namespace stridepack::mpi
