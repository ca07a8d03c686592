// Halo exchanges that are described once and run on every step.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "stridepack/api.h"
#include "stridepack/datatype.hpp"
#include "stridepack/memory.hpp"

namespace stridepack::mpi {

/// Data that goes to or comes from one neighbour. Faces with the same tag between the same two
/// ranks are paired in the order in which each rank lists them.
struct Face {
  Datatype type;
  int neighbour = MPI_PROC_NULL;  ///< May be the rank itself. With `MPI_PROC_NULL`, nothing moves.
  int tag = 0;
  std::int64_t count = 1;
};

/// Its messages never meet any others. `start` and `wait` allocate nothing. One exchange serves one
/// thread at a time.
class STRIDEPACK_API Exchange {
 public:
  /// Collective over an intracommunicator. If any rank has a bad face, a face without a partner of
  /// the same signature, or two received faces that share a byte, every rank throws.
  Exchange(const std::vector<Face>& sends, const std::vector<Face>& receives, MPI_Comm comm);
  Exchange(Exchange&& other) noexcept;
  Exchange& operator=(Exchange&& other) noexcept;
  /// Calls `wait`, unless an exception from after `start` is being thrown or handled: that leaves
  /// the memory alone.
  ~Exchange();

  /// Starts a step, on any memory, and packs the faces that are sent. If the memory is too small,
  /// it throws with nothing started.
  void start(const ConstMemory& from, const Memory& to);
  void start(const Memory& memory) { start(memory, memory); }

  /// Finishes the step, if one was started, and unpacks the faces that are received. Throws
  /// `mismatch` if a neighbour has left the exchange without starting it.
  void wait();

 private:
  class State;
  State& state();

  std::unique_ptr<State> state_;
};

}  // namespace stridepack::mpi
