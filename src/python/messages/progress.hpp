// The operations of the process that are not over. A thread that waits for one advances them all.
#pragma once

#include <memory>

#include "python/messages/operation.hpp"

namespace stridepack::python {

/// The right to touch the operations and what they share. The GIL is not enough, since mpi4py gives
/// it up in every call. Nobody waits for the turn with the GIL.
class Turn {
 public:
  /// Throws if this thread has it already, as in the handler of a signal.
  Turn();
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

  static bool is_held();
};

/// Starts it, and advances it once.
void post(const std::shared_ptr<Operation>& operation);
/// Advances each once, and returns whether any got further.
bool advance_all();
/// Throws what a signal's handler raises.
void wait_until_over(const Operation& operation);

/// For a thread of its own, which advances the operations while no other does. So they end even if
/// the rank blocks in a plain MPI call, as MPI's own would. It never returns.
void serve();
/// Ends that work, and hands MPI what it can send alone.
void stop_serving();

}  // namespace stridepack::python
