// Races on two ranks. Rank 0 keeps the time, and rank 1 does its half of whatever rank 0 runs.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "message.hpp"
#include "race.hpp"

namespace stridepack::benchmarks {

/// A `Race` as each of the two ranks sees it. Both make the same calls.
class PairRace {
 public:
  /// Null on rank 1.
  PairRace(Race* race, bool timed) : race_(race), timed_(timed) {}

  [[nodiscard]] int rank() const { return race_ != nullptr ? 0 : 1; }
  [[nodiscard]] int peer() const { return 1 - rank(); }
  [[nodiscard]] bool timed() const { return timed_; }

  /// Reports the greater of the two ranks' values.
  void note(const std::string& counter, double value) const;

  /// Returns `contestant` if it brings rank 0's message to rank 1, by the hand loop's account.
  /// Otherwise ends the program.
  Contestant checked(Message& message, Contestant contestant) const;

  /// A call must not return on rank 0 before rank 1 has done its half.
  void run(const std::vector<Contestant>& contestants) const;

 private:
  Race* race_;
  bool timed_;
};

void add_pair_race(const std::string& name, std::function<void(const PairRace&)> body,
                   int rounds = default_rounds);

/// As `run_races`, but the program first starts itself again on two ranks.
int run_pair_races(int argc, char** argv, void (*add_races)());

}  // namespace stridepack::benchmarks
