#include <list>

#include "base/scratch.hpp"
#include "exchange/backoff.hpp"
#include "exchange/lanes/lane.hpp"

namespace stridepack::exchange {
namespace {

using std::int64_t;

/// A transfer of packed bytes, with their buffer. The pages are touched only if it is used.
struct Staging {
  Staging(Network& network, int peer, int tag, int64_t bytes)
      : buffer(storage.get(bytes)), transfer(network.open(peer, tag, byte, bytes)) {}

  detail::Scratch storage;
  std::byte* buffer;
  std::unique_ptr<Transfer> transfer;
};

class NetworkLane : public Lane {
 public:
  NetworkLane(const Message& message, Network& network, int peer, int tag) : message_(message) {
    stagings_.emplace_back(network, peer, tag, message.bytes);
    if (message.fragment_bytes == 0) return;
    const Piece& piece = message.pieces.front()->piece();
    if (!piece.cast) in_place_ = network.open(peer, tag, piece.type, piece.count);
  }

 protected:
  /// Counts a message, and returns its transfer and where the network is to move it.
  std::pair<Transfer&, std::byte*> next(const Step& step) {
    ++messages_;
    lent_ = step.attended && in_place_;
    return {transfer(), lent_ ? memory_at(message_.pieces.front()->in(step), 0) : buffer()};
  }

  [[nodiscard]] Transfer& transfer() const {
    return lent_ ? *in_place_ : *stagings_.front().transfer;
  }
  [[nodiscard]] std::byte* buffer() const { return stagings_.front().buffer; }
  [[nodiscard]] bool unmatched() const { return messages_ > peer_messages().value_or(INT64_MAX); }
  void drop_finished() {
    stagings_.remove_if([](const Staging& staging) { return staging.transfer->test(); });
  }

  Message message_;
  std::list<Staging> stagings_;  ///< One, until it leaves. Then those that are in use.
  std::unique_ptr<Transfer> in_place_;
  bool lent_ = false;  ///< Whether the last message is moved in place.
  int64_t messages_ = 0;
};

class NetworkSender : public NetworkLane {
 public:
  using NetworkLane::NetworkLane;

  void start(Step& step) override {
    const auto [transfer, origin] = next(step);
    if (!lent_) message_.move(step, origin);
    transfer.send(origin);
  }

  Progress advance(Step& /*step*/) override {
    if (transfer().test()) return Progress::done;
    return unmatched() && !lent_ ? Progress::stranded : Progress::none;
  }

  int64_t leave() noexcept override {
    if (lent_) succeeds([&] { wait_until([&] { return transfer().test(); }); });
    return messages_;
  }

  bool settle() override {
    drop_finished();
    return stagings_.empty();
  }
};

class NetworkReceiver : public NetworkLane {
 public:
  NetworkReceiver(const Message& message, Network& network, int peer, int tag)
      : NetworkLane(message, network, peer, tag), network_(network), peer_(peer), tag_(tag) {}

  void start(Step& step) override {
    const auto [transfer, origin] = next(step);
    transfer.receive(origin);
  }

  Progress advance(Step& step) override {
    if (transfer().test()) {
      if (!lent_) message_.move(step, buffer());
      return Progress::done;
    }
    if (!unmatched()) return Progress::none;
    cancel(transfer());
    return Progress::stranded;
  }

  int64_t leave() noexcept override {
    // The sender may finish a step that is left unfinished here, and lend its array to the next.
    taken_ = messages_ + (message_.fragment_bytes != 0 ? 1 : 0);
    succeeds([&] {
      if (lent_ && !transfer().test()) cancel(transfer());
    });
    return messages_;
  }

  /// Receives all that the sender has started, so that none is left for a later communicator.
  bool settle() override {
    drop_finished();
    for (; unmatched() && !stagings_.empty(); stagings_.pop_back()) {
      cancel(*stagings_.back().transfer);
    }
    const int64_t wanted = peer_messages().value_or(taken_);
    for (; messages_ < wanted && stagings_.size() < 2; ++messages_) {
      drop_finished();
      const Staging& drain = stagings_.emplace_back(network_, peer_, tag_, message_.bytes);
      drain.transfer->receive(drain.buffer);
    }
    return stagings_.empty() && messages_ >= wanted;
  }

 private:
  void cancel(Transfer& receive) {
    if (receive.cancel()) --messages_;
  }

  Network& network_;
  int peer_;
  int tag_;
  int64_t taken_ = 0;  ///< The messages that it takes after leaving, without word from the sender.
};

}  // namespace

LanePointer network_sender(const Message& message, Network& network, int peer, int tag) {
  return std::make_unique<NetworkSender>(message, network, peer, tag);
}

LanePointer network_receiver(const Message& message, Network& network, int peer, int tag) {
  return std::make_unique<NetworkReceiver>(message, network, peer, tag);
}

}  // namespace stridepack::exchange
