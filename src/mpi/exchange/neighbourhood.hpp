// The messages of an exchange: on each step, at most one to and one from each neighbour. The host
// is given only buffers that are held here, so a step can be left at any time.
#pragma once

#include <mpi.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "mpi/communicator.hpp"
#include "mpi/messages/payload.hpp"
#include "mpi/shared_segment.hpp"

namespace stridepack::mpi {

class Neighbourhood {
 public:
  /// Each neighbour must list this rank, with the same two sizes the other way round.
  struct Traffic {
    int rank;
    std::int64_t sent_bytes = 0;
    std::int64_t received_bytes = 0;
  };

  /// Collective.
  explicit Neighbourhood(MPI_Comm comm) : comm_(comm) {}

  [[nodiscard]] const Communicator& comm() const { return comm_; }

  // Setting up takes these three in turn. Only the second talks to other ranks, and only the other
  // two allocate.
  void add(const Traffic& traffic);
  void connect();
  void allocate_buffers();

  /// Starts a step. `fill(neighbour, message)` writes each message that is sent. Neighbours count
  /// in the order in which they were added.
  template <class Fill>
  void start(const Fill& fill) {
    require_ready();
    try {
      for (Neighbour& neighbour : neighbours_) {
        if (neighbour.in.bytes != 0) post_receive(neighbour);
      }
      for (std::size_t i = 0; i < neighbours_.size(); ++i) {
        Neighbour& neighbour = neighbours_[i];
        if (neighbour.out.bytes == 0) continue;
        fill(i, buffer_to_fill(neighbour.out));
        post_send(neighbour);
      }
    } catch (...) {
      leave();
      throw;
    }
    ++steps_;
    phase_ = Phase::in_step;
  }

  /// Finishes the step, if there is one, and calls `read(neighbour, message)` for each message that
  /// came. Throws `mismatch` rather than wait for a neighbour that has left.
  template <class Read>
  void wait(const Read& read) {
    if (phase_ != Phase::in_step) return require_ready();
    try {
      for (std::size_t i = 0; i < neighbours_.size(); ++i) {
        Neighbour& neighbour = neighbours_[i];
        if (neighbour.in.bytes == 0) continue;
        finish(neighbour, neighbour.in.request);
        read(i, arrived(neighbour.in));
      }
      for (Neighbour& neighbour : neighbours_) finish(neighbour, neighbour.out.request);
    } catch (...) {
      leave();
      throw;
    }
    phase_ = Phase::ready;
  }

  /// Tells the neighbours that no more steps will be started. It never waits. A step that
  /// fails does this too.
  void leave() noexcept;
  /// After `leave`: takes what is left of the neighbours' messages, and returns whether all have
  /// left and nothing is under way. Only then may the communicator be freed, since the host would
  /// give its late messages to the next one.
  bool settle() noexcept;
  /// False if it is idle, and its only neighbour is this rank.
  [[nodiscard]] bool may_be_awaited() const;

 private:
  enum class Phase : std::uint8_t { unconnected, ready, in_step, left };

  /// One direction between two ranks.
  struct Lane {
    /// Steps take turns with two slots, since the sender may be one ahead.
    [[nodiscard]] std::span<std::byte> slot(std::int64_t step) const;
    /// Whether the message is packed or unpacked in a private buffer, and copied from or to a slot.
    [[nodiscard]] bool bounces() const;

    std::int64_t bytes = 0;
    std::byte* slots = nullptr;  ///< If set, MPI carries only an empty message.
    Payload payload;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  /// Where a sender's slots are.
  struct Offer {
    std::int64_t segment = -1;
    std::uint64_t cookie = 0;
    std::int64_t segment_bytes = 0;
    std::int64_t offset_bytes = 0;
  };

  struct Neighbour {
    int rank = MPI_PROC_NULL;
    Lane out;
    Lane in;
    Offer offer;
    SharedSegment segment;  ///< Its own.
    std::int64_t receives_posted = 0;
    std::int64_t final_steps = INT64_MAX;  ///< How many it started, once it is known to have left.
    /// For what is said once: in setting up, and in leaving.
    std::array<MPI_Request, 2> notices = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  };

  void require_ready() const;
  std::span<std::byte> buffer_to_fill(const Lane& out);
  std::span<const std::byte> arrived(const Lane& in);
  void post_receive(Neighbour& from);
  void post_send(Neighbour& to);
  void finish(Neighbour& neighbour, MPI_Request& request);

  Communicator comm_;
  std::vector<Neighbour> neighbours_;
  SharedSegment segment_;
  std::vector<std::byte> bounce_;
  std::int64_t steps_ = 0;  ///< Those that were started.
  Phase phase_ = Phase::unconnected;
};

}  // namespace stridepack::mpi
