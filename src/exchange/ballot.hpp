// Whether all ranks go on, decided so that one which gives up waits for nobody.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "exchange/network.hpp"

namespace stridepack::exchange {

/// Each rank votes or withdraws, once. Rank 0 gets a message from each other rank, and answers it.
/// Every message is received, so none is left over for a later communicator.
class Ballot {
 public:
  /// The network must outlive it, and it must last until it is `settled`.
  explicit Ballot(Network& network) : network_(network) {}

  /// Waits until it is decided. Returns the lowest rank that has withdrawn, if any has.
  std::optional<int> vote();
  /// Gives rank 0's answer to the others, which wait for it in `vote`.
  void announce();
  void withdraw();
  /// Whether none of its messages is under way.
  bool settled();

 private:
  static constexpr std::int32_t nobody = INT32_MAX;

  void start();
  void wait();
  Transfer& open(int peer);

  Network& network_;
  std::int32_t own_ = nobody;        ///< This rank, if it has withdrawn. Then rank 0's answer.
  std::vector<std::int32_t> heard_;  ///< From each rank that sends here.
  std::vector<std::unique_ptr<Transfer>> transfers_;
};

}  // namespace stridepack::exchange
