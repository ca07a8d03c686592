#include "exchange/neighbour.hpp"

#include <utility>

namespace stridepack::exchange {

Neighbour::Neighbour(Network& network, int rank, Lanes out, Lanes in)
    : rank_(rank),
      out_(std::move(out)),
      in_(std::move(in)),
      said_(1 + out_.ends.size() + in_.ends.size()),
      heard_(said_) {
  if (rank == network.rank()) return;
  const auto bytes = static_cast<std::int64_t>(std::span(said_).size_bytes());
  saying_ = network.open(rank, notice_tag, byte, bytes);
  hearing_ = network.open(rank, notice_tag, byte, bytes);
}

void Neighbour::listen() {
  if (hearing_) hearing_->receive(reinterpret_cast<std::byte*>(heard_.data()));
}

void Neighbour::poll() {
  if (!hearing_ || !hearing_->test()) return;
  hearing_.reset();
  auto messages = heard_.begin();
  for (const Lanes* lanes : {&in_, &out_}) {
    for (const End& end : lanes->ends) end.lane->peer_left(*++messages);
  }
}

void Neighbour::leave(std::int64_t steps) noexcept {
  auto messages = said_.begin();
  *messages = steps;
  for (Lanes* lanes : {&out_, &in_}) {
    for (const End& end : lanes->ends) *++messages = end.lane->leave();
    lanes->segment = {};
  }
  if (!saying_) {
    out_ = {};
    in_ = {};
    return;
  }
  succeeds([&] { saying_->send(reinterpret_cast<const std::byte*>(said_.data())); });
}

bool Neighbour::settle() {
  poll();
  bool settled = !hearing_ && (!saying_ || saying_->test());
  for (const Lanes* lanes : {&in_, &out_}) {
    for (const End& end : lanes->ends) settled = end.lane->settle() && settled;
  }
  return settled;
}

}  // namespace stridepack::exchange
