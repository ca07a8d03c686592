// Halo exchanges that are described once and run on every step.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "stridepack/api.h"
#include "stridepack/datatype.hpp"
#include "stridepack/memory.hpp"
#include "stridepack/options.hpp"
#include "stridepack/shared_array.hpp"

namespace stridepack::mpi {

/// Data that goes to or comes from one neighbour. Faces with the same tag between the same two
/// ranks are paired in the order in which each rank lists them.
struct Face {
  Datatype type;
  int neighbour = MPI_PROC_NULL;  ///< May be the rank itself. With `MPI_PROC_NULL`, nothing moves.
  int tag = 0;
  std::int64_t count = 1;
};

/// Its messages never meet any others, and its steps allocate nothing. All ranks take the same
/// steps, forwards or accumulating. One exchange serves one thread at a time.
class STRIDEPACK_API Exchange {
 public:
  /// Collective over an intracommunicator. If any rank has a bad face, a face without a partner of
  /// the same signature, or two received faces that share a byte, every rank throws.
  Exchange(const std::vector<Face>& sends, const std::vector<Face>& receives, MPI_Comm comm);
  Exchange(Exchange&& other) noexcept;
  Exchange& operator=(Exchange&& other) noexcept;
  /// Never waits, and leaves the memory alone. The neighbours still get a started step's faces.
  ~Exchange();

  /// A whole step, on any memory. Long faces move faster than with `start` and `wait`, which other
  /// ranks may use for the same step. It sends the values from before the call. If the memory is
  /// too small, it throws with nothing started.
  void run(const ConstMemory& from, const Memory& to);
  void run(const Memory& memory) { run(memory, memory); }

  /// Starts a step, and packs the faces that are sent. The memory is then left alone until `test`
  /// or `wait`.
  void start(const ConstMemory& from, const Memory& to);
  void start(const Memory& memory) { start(memory, memory); }

  /// A step backwards: each received face in `ghosts` is combined with its partner in `owners`,
  /// which may hold an element more than once. The order is the same on every run: the rank's own
  /// faces, and then the others by rank, by tag and as listed.
  void accumulate(const ConstMemory& ghosts, const Memory& owners,
                  Reduction reduction = Reduction::sum) {
    start_accumulation(ghosts, owners, reduction);
    wait();
  }
  void accumulate(const Memory& memory, Reduction reduction = Reduction::sum) {
    accumulate(memory, memory, reduction);
  }
  void start_accumulation(const ConstMemory& ghosts, const Memory& owners,
                          Reduction reduction = Reduction::sum);

  /// Finishes the step, if one was started, and unpacks the faces that are received. Throws
  /// `mismatch` if a neighbour has left the exchange without starting it.
  void wait();
  /// Does the part of `wait` that needs no waiting, and returns whether the step is finished.
  bool test();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace stridepack::mpi
