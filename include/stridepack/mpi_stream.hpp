// Checked streams: messages of any size between two ranks that both use stridepack.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <optional>

#include "stridepack/api.h"
#include "stridepack/datatype.hpp"
#include "stridepack/memory.hpp"
#include "stridepack/mpi_messages.hpp"
#include "stridepack/options.hpp"

namespace stridepack::mpi {

inline constexpr std::int64_t max_fragment_bytes = std::int64_t{16} << 20;

/// The sender's choices, which the receiver follows.
struct StreamOptions {
  Encoding encoding = Encoding::native;
  /// From 1 to `max_fragment_bytes`. By default 64 to 512 KiB, as suits the message. Each end holds
  /// four fragments, or the two share four.
  std::optional<std::int64_t> fragment_bytes = std::nullopt;
  /// Whether a long stream between ranks on one machine may pass through memory that they share.
  bool share_memory = true;
};

/// Carries streams between the ranks of a communicator, apart from all its other messages. Streams
/// match by rank and tag as messages do. With `MPI_THREAD_MULTIPLE`, threads may share a channel.
///
/// Whatever goes wrong at one end of a stream is thrown at both, with the same code, and the
/// channel stays usable. The exception is an invalid rank or tag, which starts no stream.
class STRIDEPACK_API Channel {
 public:
  /// Collective.
  explicit Channel(MPI_Comm comm);
  Channel(Channel&& other) noexcept;
  Channel& operator=(Channel&& other) noexcept;
  ~Channel();

  /// Returns once the receiver has unpacked and verified the whole message.
  void send(const Datatype& type, std::int64_t count, const ConstMemory& memory, int destination,
            int tag, const StreamOptions& options = {}) const;

  /// Receives at most `count` items. Before writing anything, it throws `out_of_bounds` if the
  /// message is longer and `mismatch` if its signature differs. After a `mismatch` of the checksum,
  /// or a `value` error, the layout holds unspecified bytes.
  Status recv(const Datatype& type, std::int64_t count, const Memory& memory, int source,
              int tag) const;

  /// Runs a `send` and a `recv` side by side, each to its end even if the other fails. It sends the
  /// values from before the call.
  Status sendrecv(const Datatype& send_type, std::int64_t send_count,
                  const ConstMemory& send_memory, int destination, int send_tag,
                  const Datatype& recv_type, std::int64_t recv_count, const Memory& recv_memory,
                  int source, int recv_tag, const StreamOptions& options = {}) const;

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace stridepack::mpi
