// Whether shared arrays are read in place, decided by timing both ways now and then.
#pragma once

#include <algorithm>
#include <chrono>

#include "base/trials.hpp"

namespace stridepack::exchange {

/// Reading in place saves copies. But if the array is in the cache of a core that is far away, it
/// takes up to three times as long as the ring, much of it when the owner next writes to the array.
/// So what is timed is the program's whole cycle, from the start of one step to that of the next.
class InPlaceTrials {
 public:
  /// The ring starts well in the lead, since it never loses by much.
  InPlaceTrials() { ring_.count(true); }

  [[nodiscard]] bool in_place() const {
    const bool tries_other = turn_ > usual_turn && turn_ <= other_turn;
    return ring_.first_leads() == tries_other;
  }

  /// Call at the start of a step, if the last one had the choice.
  void next() {
    turn_ = (turn_ + 1) % detail::jobs_per_trial;
    if (turn_ < usual_turn || turn_ > other_turn + 1) return;
    const Clock::time_point now = Clock::now();
    const Clock::duration cycle = now - start_;
    start_ = now;
    if (turn_ == usual_turn + 1) usual_cycle_ = cycle;
    if (turn_ != other_turn + 1) return;
    if (std::max(cycle, usual_cycle_) > max_ratio * std::min(cycle, usual_cycle_)) return;
    ring_.count((usual_cycle_ < cycle) == ring_.first_leads());
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// Each way has two untimed steps first, to map its pages and take over the caches.
  static constexpr int usual_turn = 2;
  static constexpr int other_turn = usual_turn + 3;
  /// Cycles that differ by more did other work.
  static constexpr int max_ratio = 4;

  int turn_ = 0;
  detail::Lead ring_;
  Clock::time_point start_;
  Clock::duration usual_cycle_{};
};

}  // namespace stridepack::exchange
