// A plain MPI program. It times whichever library it is linked with, or is preloaded over that.
#include <mpi.h>

#include "message.hpp"
#include "preload.hpp"
#include "race.hpp"

namespace stridepack::benchmarks {
namespace {

void race_hand_loop(Race& race, Message& message) {
  const Contestant mpi = message.by_mpi();
  reach_steady_state(mpi, message);
  race.run({message.checked(mpi), message.by_hand()});
}

void race_rebuilding(Race& race, Message& message) {
  Types types;
  const Contestant use_once("preload", [&] {
    MPI_Datatype type = message.workload.type(types);
    MPI_Type_commit(&type);
    int position = 0;
    MPI_Pack(message.memory.data(), message.workload.count, type, message.packed.data(),
             static_cast<int>(message.packed.size()), &position, MPI_COMM_SELF);
    types.clear();
  });
  race.run({message.checked(use_once), message.checked(by_host(use_once, "host"))});
}

void add_races() {
  add_workload_races("peers", race_hand_loop);
  const bool preloaded = pause_preload != nullptr;
  add_context("preloaded", preloaded ? "yes" : "no");
  if (preloaded) add_workload_races("rebuild", race_rebuilding, {Direction::pack});
}

}  // namespace
}  // namespace stridepack::benchmarks

int main(int argc, char** argv) {
  return stridepack::benchmarks::run_races(argc, argv, stridepack::benchmarks::add_races);
}
