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

/// The calls in a type's life that the preload library may take over.
struct Calls {
  decltype(&MPI_Type_commit) commit = MPI_Type_commit;
  decltype(&MPI_Pack) pack = MPI_Pack;
  decltype(&MPI_Type_free) free = MPI_Type_free;
};

Calls host_calls() {
  return {in_host<decltype(MPI_Type_commit)>("MPI_Type_commit"),
          in_host<decltype(MPI_Pack)>("MPI_Pack"),
          in_host<decltype(MPI_Type_free)>("MPI_Type_free")};
}

void race_rebuilding(Race& race, Message& message) {
  Types types;
  const auto use_once = [&](const char* name, Calls calls) {
    const auto job = [&, calls] {
      MPI_Datatype type = message.workload.type(types);
      calls.commit(&type);
      int position = 0;
      calls.pack(message.memory.data(), message.workload.count, type, message.packed.data(),
                 static_cast<int>(message.packed.size()), &position, MPI_COMM_SELF);
      types.clear(calls.free);
    };
    return message.checked({name, job});
  };
  race.run({use_once("preload", Calls()), use_once("host", host_calls())});
}

void add_races() {
  add_workload_races("peers", race_hand_loop);
  const bool preloaded = Calls().pack != host_calls().pack;
  add_context("preloaded", preloaded ? "yes" : "no");
  if (preloaded) add_workload_races("rebuild", race_rebuilding, {Direction::pack});
}

}  // namespace
}  // namespace stridepack::benchmarks

int main(int argc, char** argv) {
  return stridepack::benchmarks::run_races(argc, argv, stridepack::benchmarks::add_races);
}
