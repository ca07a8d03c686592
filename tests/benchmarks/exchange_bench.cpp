// Times the steps of an exchange on two ranks: the group "exchange".
#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "pair.hpp"
#include "stridepack/instruction_set.hpp"
#include "stridepack/mpi.hpp"

namespace stridepack::benchmarks {
namespace {

void swap_with(int peer, const void* from, void* to, int count, MPI_Datatype type) {
  std::array<MPI_Request, 2> requests{};
  MPI_Irecv(to, count, type, peer, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(from, count, type, peer, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
}

mpi::Exchange exchange_through_mpi(const mpi::Face& face) {
  setenv("STRIDEPACK_MAX_SHARED_BYTES", "0", 1);
  mpi::Exchange exchange({face}, {face}, MPI_COMM_WORLD);
  unsetenv("STRIDEPACK_MAX_SHARED_BYTES");
  return exchange;
}

/// As in a solver, each step first rewrites the cells that it sends.
void race_exchange(const PairRace& race, const Workload& workload) {
  Message message(workload, Direction::pack);
  const HandLoops& by_hand = workload.by_hand;
  const int peer = race.peer();
  const auto bytes = static_cast<int>(message.packed.size());
  Buffer& from = message.memory;
  Buffer to(from.size());
  Buffer fresh(bytes);
  Buffer in(bytes);
  Buffer& out = message.packed;
  // Where the others start in their pages.
  auto allocated = mpi::allocate<std::byte>(from.size() + 16);
  const std::span shared = std::span(allocated).subspan(16);

  const mpi::Face face{mpi::import_type(message.type), peer, 0, workload.count};
  mpi::Exchange exchange({face}, {face}, MPI_COMM_WORLD);
  mpi::Exchange unshared = exchange_through_mpi(face);

  const auto checked = [&](const char* name, std::byte* cells, auto step) {
    Contestant contestant(name, [&, cells, step] {
      by_hand.unpack(cells, fresh.data());
      step();
    });
    scramble(fresh);
    if (peer == 0) std::ranges::reverse(fresh);
    contestant.repeat(1);
    by_hand.pack(cells, out.data());
    swap_with(peer, out.data(), in.data(), bytes, MPI_BYTE);
    by_hand.pack(to.data(), out.data());
    if (out != in) throw std::runtime_error(contestant.name + " delivers other bytes");
    return contestant;
  };
  const auto start_and_wait = [&](mpi::Exchange& each) {
    return [&] {
      each.start(from, to);
      each.wait();
    };
  };
  race.note("bytes", bytes);
  race.run({
      checked("start", from.data(), start_and_wait(exchange)),
      checked("run", from.data(), [&] { exchange.run(from, to); }),
      checked("shared", shared.data(), [&] { exchange.run(shared, to); }),
      checked("mpi_start", from.data(), start_and_wait(unshared)),
      checked("mpi_run", from.data(), [&] { unshared.run(from, to); }),
      checked("typed", from.data(),
              [&] { swap_with(peer, from.data(), to.data(), workload.count, message.type); }),
      checked("hand", from.data(),
              [&] {
                by_hand.pack(from.data(), out.data());
                swap_with(peer, out.data(), in.data(), bytes, MPI_BYTE);
                by_hand.unpack(to.data(), in.data());
              }),
      {"rewrite", [&] { by_hand.unpack(from.data(), fresh.data()); }},
  });
}

void add_races() {
  add_context("kernels", instruction_set());
  for (const auto& [set, workloads] :
       {std::pair("standard", standard_workloads()), std::pair("varied", varied_workloads()),
        std::pair("grids", grid_workloads())}) {
    for (const Workload& workload : workloads) {
      add_pair_race(std::string("exchange/") + set + "/" + workload.name,
                    [workload](const PairRace& race) { race_exchange(race, workload); });
    }
  }
}

}  // namespace
}  // namespace stridepack::benchmarks

int main(int argc, char** argv) {
  return stridepack::benchmarks::run_pair_races(argc, argv, stridepack::benchmarks::add_races);
}
