// A request of the host together with the buffer that it uses.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <utility>

#include "mpi/messages/payload.hpp"

namespace stridepack::mpi {

/// Safe to destroy at any time. An unfinished receive is cancelled. An unfinished send goes on
/// without its owner, and a later call frees its staging buffer.
class Operation {
 public:
  Operation() = default;
  explicit Operation(Payload moved) : payload(std::move(moved)) {}
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation();

  /// Where the host is to put the request of a new send or receive. The last must be finished.
  MPI_Request* as_send() { return start(false); }
  MPI_Request* as_receive() { return start(true); }

  Payload payload;
  MPI_Request request = MPI_REQUEST_NULL;

 private:
  MPI_Request* start(bool receives) {
    receives_ = receives;
    return &request;
  }

  bool receives_ = false;
};

/// Frees the buffers of sends that were given up and have finished since, in amortised constant
/// time.
void reap_orphans();

/// The length of the message that a status tells of.
std::int64_t message_bytes(const MPI_Status& status);

}  // namespace stridepack::mpi
