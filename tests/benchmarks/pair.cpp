#include "pair.hpp"

#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string_view>

namespace stridepack::benchmarks {
namespace {

/// What rank 0 is about to do: a race and whether it is timed, or a contestant and its calls.
struct Order {
  std::int64_t index = -1;  ///< Negative after the last.
  std::int64_t argument = 0;
};

Order share(Order order = {}) {
  MPI_Bcast(&order, sizeof order, MPI_BYTE, 0, MPI_COMM_WORLD);
  return order;
}

std::vector<std::function<void(const PairRace&)>> bodies;
void (*add_all)() = nullptr;

void run_body(std::int64_t index, const PairRace& race) try {
  bodies[index](race);
} catch (const std::exception& error) {
  std::fprintf(stderr, "rank %d: %s\n", race.rank(), error.what());
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

/// Returns only on rank 0, which dismisses rank 1 when it finalizes.
void take_roles() {
  add_all();
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    const auto dismiss = [](MPI_Comm, int, void*, void*) {
      share();
      return MPI_SUCCESS;
    };
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, dismiss, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
    return;
  }
  for (Order order = share(); order.index >= 0; order = share()) {
    run_body(order.index, PairRace(nullptr, order.argument != 0));
  }
  MPI_Finalize();
  std::exit(EXIT_SUCCESS);
}

}  // namespace

void PairRace::note(const std::string& counter, double value) const {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (race_ != nullptr) race_->note(counter, value);
}

Contestant PairRace::checked(Message& message, Contestant contestant) const {
  const auto hash = [&message] {
    message.workload.by_hand.pack(message.memory.data(), message.packed.data());
    const std::string_view bytes(reinterpret_cast<const char*>(message.packed.data()),
                                 message.packed.size());
    return static_cast<std::int64_t>(std::hash<std::string_view>()(bytes));
  };
  const std::int64_t sent = share({0, hash()}).argument;
  std::ranges::fill(message.packed, std::byte{0});
  if (rank() == 1) std::ranges::fill(message.memory, std::byte{0});
  contestant.repeat(1);
  if (hash() != sent) throw std::runtime_error(contestant.name + " delivers other bytes");
  return contestant;
}

void PairRace::run(const std::vector<Contestant>& contestants) const {
  if (race_ == nullptr) {
    for (Order order = share(); order.index >= 0; order = share()) {
      contestants[order.index].repeat(order.argument);
    }
    return;
  }
  std::vector<Contestant> announced = contestants;
  for (std::int64_t index = 0; index < std::ssize(contestants); ++index) {
    announced[index].repeat = [&contestants, index](std::int64_t calls) {
      share({index, calls});
      contestants[index].repeat(calls);
    };
  }
  race_->run(announced);
  share();
}

void add_pair_race(const std::string& name, std::function<void(const PairRace&)> body, int rounds) {
  const auto lead = [index = std::ssize(bodies)](Race& race) {
    share({index, race.timed() ? 1 : 0});
    run_body(index, PairRace(&race, race.timed()));
  };
  bodies.push_back(std::move(body));
  add_race(name, lead, rounds);
}

int run_pair_races(int argc, char** argv, void (*add_races)()) {
  constexpr const char* launched = "STRIDEPACK_BENCH_LAUNCHED";
  if (std::getenv(launched) != nullptr) {
    add_all = add_races;
    return run_races(argc, argv, take_roles);
  }
  setenv(launched, "1", 1);
  // Open MPI's default, and its fastest way to send a contiguous buffer.
  setenv("OMPI_MCA_btl_vader_single_copy_mechanism", "cma", 0);
  keep_mpi_local();
  std::vector<const char*> command = {MPIRUN, "-n", "2"};
  command.insert(command.end(), argv, argv + argc + 1);
  execv(MPIRUN, const_cast<char* const*>(command.data()));
  std::perror(MPIRUN);
  return EXIT_FAILURE;
}

}  // namespace stridepack::benchmarks
