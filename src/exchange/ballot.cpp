#include "exchange/ballot.hpp"

#include <algorithm>

#include "exchange/backoff.hpp"

namespace stridepack::exchange {

std::optional<int> Ballot::vote() {
  start();
  wait();
  const std::int32_t lowest = std::ranges::min(heard_);
  if (network_.rank() == 0) own_ = lowest;
  return lowest == nobody ? std::nullopt : std::optional(lowest);
}

void Ballot::announce() {
  if (network_.rank() != 0) return;
  for (int peer = 1; peer < network_.size(); ++peer) {
    open(peer).send(reinterpret_cast<const std::byte*>(&own_));
  }
  if (own_ != 0) wait();
}

void Ballot::withdraw() {
  own_ = network_.rank();
  start();
  announce();
}

bool Ballot::settled() {
  while (!transfers_.empty() && transfers_.back()->test()) transfers_.pop_back();
  return transfers_.empty();
}

void Ballot::start() {
  const auto listen = [&](int peer) {
    open(peer).receive(reinterpret_cast<std::byte*>(&heard_[peer]));
  };
  heard_.assign(network_.rank() == 0 ? network_.size() : 1, nobody);
  if (network_.rank() == 0) {
    for (int peer = 1; peer < network_.size(); ++peer) listen(peer);
  } else {
    listen(0);
    open(0).send(reinterpret_cast<const std::byte*>(&own_));
  }
}

void Ballot::wait() {
  wait_until([&] { return settled(); });
}

Transfer& Ballot::open(int peer) {
  constexpr int tag = 1;  // A network's own collectives may use 0.
  return *transfers_.emplace_back(network_.open(peer, tag, byte, sizeof own_));
}

}  // namespace stridepack::exchange
