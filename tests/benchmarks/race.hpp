// Races: benchmarks in which several contestants do the same job in turns.
//
// A machine's speed drifts, so only times taken side by side can be compared. Each Google Benchmark
// iteration is a round that gives every contestant a turn, and each contestant's median nanoseconds
// per call become the counter of its name. bench.py turns the counters into tables.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace benchmark {
class State;
}

namespace stridepack::benchmarks {

struct Contestant {
  Contestant(std::string counter, const std::invocable auto& job,
             std::function<void()> after_turn = {})
      : name(std::move(counter)),
        repeat([job](std::int64_t calls) {
          for (; calls > 0; --calls) {
            job();
            // Keeps the compiler from merging the calls.
            asm volatile("" ::: "memory");
          }
        }),
        tidy(std::move(after_turn)) {}

  std::string name;
  std::function<void(std::int64_t calls)> repeat;
  /// If set, runs untimed after the calls of a turn.
  std::function<void()> tidy;
};

class Race {
 public:
  Race(benchmark::State& state, bool timed) : state_(state), timed_(timed) {}

  /// False under `--check`, where `run` calls no contestant.
  [[nodiscard]] bool timed() const { return timed_; }

  /// Reports a figure that is not a time.
  void note(const std::string& counter, double value);

  /// Call once, after checking that the contestants give the right bytes.
  void run(const std::vector<Contestant>& contestants);

 private:
  benchmark::State& state_;
  bool timed_;
};

inline constexpr int default_rounds = 11;

/// `name` is the group and then the row, joined by slashes. `body` fails the program by throwing.
void add_race(const std::string& name, std::function<void(Race&)> body,
              int rounds = default_rounds);

/// Describes the run to readers of its tables.
void add_context(const std::string& key, const std::string& value);

/// Sets the variables that keep MPI on this machine, unless they are set already.
void keep_mpi_local();

/// Starts MPI on this process alone, calls `add_races`, and runs those that the arguments select.
/// Takes Google Benchmark's arguments and `--check`. Returns the exit status.
int run_races(int argc, char** argv, void (*add_races)());

}  // namespace stridepack::benchmarks
