// Keeps each neighbourhood past its exchange, until the other ranks are done with it.
#pragma once

#include <mpi.h>

#include <list>

#include "mpi/exchange/neighbourhood.hpp"

namespace stridepack::mpi {

/// Owns a neighbourhood while it is in use. Its destructor never waits for another rank.
class NeighbourhoodHandle {
 public:
  /// Collective. It also frees those that have settled.
  explicit NeighbourhoodHandle(MPI_Comm comm);
  NeighbourhoodHandle(const NeighbourhoodHandle&) = delete;
  NeighbourhoodHandle& operator=(const NeighbourhoodHandle&) = delete;
  ~NeighbourhoodHandle();

  Neighbourhood* operator->() const { return &*entry_; }

 private:
  std::list<Neighbourhood>::iterator entry_;
};

}  // namespace stridepack::mpi
