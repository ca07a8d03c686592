// Sends and receives whose other end may be plain MPI, with any matching type.
//
// Each call checks its memory as `pack` and `unpack` do before it starts a message, so after such
// an error nothing has been sent or consumed. With `MPI_PROC_NULL` the memory is ignored. An error
// that MPI finds goes to the communicator's error handler, and is thrown as `mpi` if that returns.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "stridepack/api.h"
#include "stridepack/convertor.hpp"
#include "stridepack/datatype.hpp"
#include "stridepack/memory.hpp"

namespace stridepack::mpi {

/// What a receive got. After a send, or a receive from `MPI_PROC_NULL`, it has these defaults.
struct Status {
  int source = MPI_PROC_NULL;
  int tag = MPI_ANY_TAG;
  std::int64_t bytes = 0;
  Counts counts;
};

/// A send or a receive in progress. It keeps its datatype alive, but not the memory.
///
/// Destroying an unfinished request gives it up. A send is still delivered, without blocking. A
/// receive is cancelled, and writes nothing afterwards; a message that it had matched is lost.
class STRIDEPACK_API Request {
 public:
  class Pending;

  /// A finished request, as is one that was moved from.
  Request() noexcept;
  explicit Request(std::unique_ptr<Pending> pending) noexcept;
  Request(Request&& other) noexcept;
  Request& operator=(Request&& other) noexcept;
  ~Request();

  /// Finishes the request, even if it throws. Later calls return the same status. Throws
  /// `out_of_bounds` for a message that is too long, if the communicator's error handler returns.
  Status wait();
  /// Calls `wait` if that would not block, and returns whether the request is finished.
  bool test();

 private:
  std::unique_ptr<Pending> pending_;
  Status status_;
};

/// Finishes every request, and only then throws the first error, if there was one.
STRIDEPACK_API std::vector<Status> wait_all(std::span<Request> requests);

STRIDEPACK_API void send(const Datatype& type, std::int64_t count, const ConstMemory& memory,
                         int destination, int tag, MPI_Comm comm);

/// Receives at most `count` items, and writes only the bytes that arrived. A longer message is
/// discarded with nothing written, and throws `out_of_bounds` whatever the error handler.
STRIDEPACK_API Status recv(const Datatype& type, std::int64_t count, const Memory& memory,
                           int source, int tag, MPI_Comm comm);

/// Waits for a message and leaves it to be received. The status counts items of `type`.
STRIDEPACK_API Status probe(const Datatype& type, int source, int tag, MPI_Comm comm);

/// The same for a message that has arrived, if there is one.
STRIDEPACK_API std::optional<Status> iprobe(const Datatype& type, int source, int tag,
                                            MPI_Comm comm);

/// A `send` and a `recv` that do not wait for each other. It sends the values from before the call.
STRIDEPACK_API Status sendrecv(const Datatype& send_type, std::int64_t send_count,
                               const ConstMemory& send_memory, int destination, int send_tag,
                               const Datatype& recv_type, std::int64_t recv_count,
                               const Memory& recv_memory, int source, int recv_tag, MPI_Comm comm);

/// Packs the message before it returns, so the memory may be changed or freed at once.
[[nodiscard]] STRIDEPACK_API Request isend(const Datatype& type, std::int64_t count,
                                           const ConstMemory& memory, int destination, int tag,
                                           MPI_Comm comm);

/// An `isend` that lets MPI read long blocks in place, which is faster. The memory must stay
/// unchanged until the request is finished or, if that is given up, until the message is received.
[[nodiscard]] STRIDEPACK_API Request isend_in_place(const Datatype& type, std::int64_t count,
                                                    const ConstMemory& memory, int destination,
                                                    int tag, MPI_Comm comm);

/// The memory must outlive the request, and holds the message once that is finished.
[[nodiscard]] STRIDEPACK_API Request irecv(const Datatype& type, std::int64_t count,
                                           const Memory& memory, int source, int tag,
                                           MPI_Comm comm);

}  // namespace stridepack::mpi
