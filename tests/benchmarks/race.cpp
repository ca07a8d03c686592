#include "race.hpp"

#include <benchmark/benchmark.h>
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string_view>

namespace stridepack::benchmarks {
namespace {

/// Long beside the clock's cost, and short beside the drift of a shared machine.
constexpr double turn_ns = 2e6;
/// A call longer than this gains nothing from the cache that its last call left.
constexpr double longest_cached_call_ns = 50e6;

bool check_only = false;
bool any_failed = false;

double time_ns(const Contestant& contestant, std::int64_t calls) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  contestant.repeat(calls);
  const std::chrono::duration<double, std::nano> elapsed = Clock::now() - start;
  if (contestant.tidy) contestant.tidy();
  return elapsed.count();
}

/// One contestant's times.
class Lane {
 public:
  explicit Lane(const Contestant& contestant) : contestant_(contestant) {
    double elapsed_ns = 0;
    while ((elapsed_ns = time_ns(contestant_, calls_)) < turn_ns / 8) calls_ *= 4;
    calls_ = std::max<std::int64_t>(1, std::llround(double(calls_) * turn_ns / elapsed_ns));
    warms_up_ = elapsed_ns < longest_cached_call_ns;
  }

  void take_turn() {
    // The last cache takes several passes to give up another contestant's data.
    if (warms_up_) time_ns(contestant_, std::min<std::int64_t>(calls_, 8));
    call_ns_.push_back(time_ns(contestant_, calls_) / double(calls_));
  }

  void report(Race& race) {
    std::ranges::sort(call_ns_);
    race.note(contestant_.name, call_ns_[call_ns_.size() / 2]);
  }

 private:
  const Contestant& contestant_;
  std::int64_t calls_ = 1;
  bool warms_up_ = true;
  std::vector<double> call_ns_;
};

std::string mpi_library() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return text.substr(0, text.find_first_of(std::string_view("\n\0", 2)));
}

}  // namespace

void Race::note(const std::string& counter, double value) { state_.counters[counter] = value; }

void Race::run(const std::vector<Contestant>& contestants) {
  std::vector<Lane> lanes;
  if (timed_) lanes = std::vector<Lane>(contestants.begin(), contestants.end());
  for (std::size_t round = 0; state_.KeepRunning(); ++round) {
    // Every other round runs backwards, so that no contestant always follows the same one.
    for (std::size_t turn = 0; turn < lanes.size(); ++turn) {
      lanes[round % 2 == 0 ? turn : lanes.size() - 1 - turn].take_turn();
    }
  }
  for (Lane& lane : lanes) lane.report(*this);
}

void add_race(const std::string& name, std::function<void(Race&)> body, int rounds) {
  const auto guarded = [name, body = std::move(body)](benchmark::State& state) {
    try {
      Race race(state, !check_only);
      body(race);
    } catch (const std::exception& error) {
      any_failed = true;
      std::fprintf(stderr, "%s: %s\n", name.c_str(), error.what());
      state.SkipWithError(error.what());
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), guarded)->Iterations(rounds);
}

void add_context(const std::string& key, const std::string& value) {
  benchmark::AddCustomContext(key, value);
}

void keep_mpi_local() {
  const std::pair<const char*, const char*> local_variables[] = {MPI_LOCAL_VARIABLES};
  for (const auto& [variable, value] : local_variables) setenv(variable, value, 0);
}

int run_races(int argc, char** argv, void (*add_races)()) {
  benchmark::Initialize(&argc, argv);
  check_only = argc == 2 && std::string_view(argv[1]) == "--check";
  if (!check_only && benchmark::ReportUnrecognizedArguments(argc, argv)) return EXIT_FAILURE;

  keep_mpi_local();
  MPI_Init(nullptr, nullptr);
  add_context("mpi", mpi_library());
  add_context("compiler", COMPILER);
  add_races();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  MPI_Finalize();
  return any_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

}  // namespace stridepack::benchmarks
