// The lanes between this rank and another, and how the two part.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "exchange/lanes/lane.hpp"
#include "exchange/shared/segment.hpp"

namespace stridepack::exchange {

/// A rank that leaves sends one notice, with the number of its steps and of each lane's messages.
/// A receive for it is always posted, so looking for it also keeps the network going.
class Neighbour {
 public:
  struct End {
    Way way;
    LanePointer lane;
  };
  /// Those of one direction. The neighbour lists their other ends in the same order.
  struct Lanes {
    SharedSegment segment;
    std::vector<End> ends;
  };

  /// The tags of lanes come after it.
  static constexpr int notice_tag = 0;

  /// `rank` may be this one's, which needs no notice.
  Neighbour(Network& network, int rank, Lanes out, Lanes in);

  /// Starts to wait for the notice.
  void listen();
  /// Looks for the notice, and tells the lanes once it has come.
  void poll();

  void leave(std::int64_t steps) noexcept;
  /// After `leave`: whether the neighbour has left too, and nothing is under way.
  bool settle();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] const std::vector<End>& out() const { return out_.ends; }
  [[nodiscard]] const std::vector<End>& in() const { return in_.ends; }
  /// Of one that has left.
  [[nodiscard]] std::int64_t steps() const { return heard_.front(); }

 private:
  int rank_;
  Lanes out_;
  Lanes in_;
  std::vector<std::int64_t> said_;
  std::vector<std::int64_t> heard_;
  std::unique_ptr<Transfer> saying_;
  std::unique_ptr<Transfer> hearing_;  ///< Null once the notice has come.
};

}  // namespace stridepack::exchange
