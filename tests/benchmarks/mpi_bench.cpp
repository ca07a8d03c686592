// A plain MPI program. It times whichever library it is linked with, or is preloaded over that.
#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "message.hpp"
#include "race.hpp"

namespace stridepack::benchmarks {
namespace {

/// The preload library leaves a type to its host until it has been used enough, so the check and
/// the timing must both come after that.
void reach_steady_state(const Contestant& contestant, const Message& message) {
  constexpr std::int64_t warm_up_bytes = 16 << 20;
  contestant.repeat(std::clamp<std::int64_t>(warm_up_bytes / std::ssize(message.packed), 3, 1000));
}

void race_hand_loop(Race& race, Message& message) {
  const Contestant mpi = message.by_mpi();
  reach_steady_state(mpi, message);
  race.run({message.checked(mpi), message.by_hand()});
}

/// The MPI library's own definition of a function, whatever has been preloaded.
template <class Function>
Function* in_host(const char* name) {
  Dl_info host{};
  dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_version"), &host);
  void* const library = dlopen(host.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) throw std::runtime_error(std::string("cannot find the host's ") + name);
  return reinterpret_cast<Function*>(function);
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
