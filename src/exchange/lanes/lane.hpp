// The ways in which a message gets from one rank to another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "exchange/message.hpp"
#include "exchange/network.hpp"
#include "exchange/shared/ring.hpp"

namespace stridepack::exchange {

enum class Progress : std::uint8_t {
  none,
  some,
  done,
  stranded,  ///< The other rank has left without its part of the step.
};

/// One end of a message that is sent in each step. No call waits for the other end.
///
/// Once a step that is not attended has been started, the other end can finish it without any
/// further call here: this rank may by then be blocked in MPI.
class Lane {
 public:
  Lane() = default;
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  virtual ~Lane() = default;

  virtual void start(Step& /*step*/) {}
  /// Called until it is done or stranded. Neither MPI nor another rank then uses the arrays.
  virtual Progress advance(Step& step) = 0;

  /// Takes no more steps, and takes the arrays back. Returns the messages that it has started
  /// through the network.
  virtual std::int64_t leave() noexcept { return 0; }
  /// Tells it what `leave` returned at the other end.
  virtual void peer_left(std::int64_t messages) { peer_messages_ = messages; }
  /// After `leave`: whether it has no message under way, as far as it knows.
  virtual bool settle() { return true; }

 protected:
  [[nodiscard]] const std::optional<std::int64_t>& peer_messages() const { return peer_messages_; }
  /// For a lane that can't go on until the other end does.
  [[nodiscard]] Progress blocked() const {
    return peer_messages_ ? Progress::stranded : Progress::none;
  }

 private:
  std::optional<std::int64_t> peer_messages_;
};

using LanePointer = std::unique_ptr<Lane>;

/// The sending and the receiving end, from a rank to itself. Attended steps copy directly.
std::pair<LanePointer, LanePointer> self_lanes(const Message& out, const Message& in);

/// An attended step gives a long piece to the network where it lies. If the receiver leaves, it
/// still takes one more such message, so the sender must never be two steps ahead.
LanePointer network_sender(const Message& message, Network& network, int peer, int tag);
LanePointer network_receiver(const Message& message, Network& network, int peer, int tag);

/// Each fragment of the ring is a whole message. If the receiver sends something back in each step,
/// the message is `answered`, and the sender needs no other sign that a slot is free.
LanePointer slot_sender(const Message& message, Ring slots, bool answered);
LanePointer slot_receiver(const Message& message, Ring slots);

/// For a long piece. If both ends attend a step, the receiver reads the sender's array if that is
/// shared, and else the piece passes through a short ring. In any other step `fallback` carries it.
/// `layout` is the notation of the sent items, or empty if they are never to be read in place.
LanePointer rendezvous_sender(const Message& message, std::byte* memory, bool readable,
                              LanePointer fallback);
LanePointer rendezvous_receiver(const Message& message, std::byte* memory, std::string_view layout,
                                LanePointer fallback);
/// The shared memory that those two need.
std::int64_t rendezvous_bytes(const Message& message);

}  // namespace stridepack::exchange
