// A plain MPI program on two ranks, which runs under the preload library: the group "preload".
#include <mpi.h>

#include <array>
#include <string>
#include <vector>

#include "pair.hpp"
#include "preload.hpp"

namespace stridepack::benchmarks {
namespace {

struct Calls {
  std::string prefix;
  decltype(&MPI_Send) send = MPI_Send;
  decltype(&MPI_Recv) recv = MPI_Recv;
  decltype(&MPI_Isend) isend = MPI_Isend;
  decltype(&MPI_Irecv) irecv = MPI_Irecv;
  decltype(&MPI_Waitall) waitall = MPI_Waitall;
  decltype(&MPI_Alltoallw) alltoallw = MPI_Alltoallw;
};

Calls host_calls() {
  return {"host_",
          in_host<decltype(MPI_Send)>("MPI_Send"),
          in_host<decltype(MPI_Recv)>("MPI_Recv"),
          in_host<decltype(MPI_Isend)>("MPI_Isend"),
          in_host<decltype(MPI_Irecv)>("MPI_Irecv"),
          in_host<decltype(MPI_Waitall)>("MPI_Waitall"),
          in_host<decltype(MPI_Alltoallw)>("MPI_Alltoallw")};
}

void race_calls(const PairRace& race, const Workload& workload) {
  Message message(workload, Direction::pack);
  Buffer other = message.memory;
  const int peer = race.peer();
  const int count = workload.count;
  MPI_Datatype type = message.type;
  MPI_Comm comm = MPI_COMM_WORLD;
  std::byte* memory = message.memory.data();
  // In an exchange too, rank 0's memory goes to rank 1's.
  std::byte* out = peer == 1 ? memory : other.data();
  std::byte* in = peer == 1 ? other.data() : memory;

  std::vector<Contestant> contestants;
  for (const Calls& mpi : {Calls(), host_calls()}) {
    const auto add = [&](const char* name, const auto& job) {
      const Contestant contestant(mpi.prefix + name, job);
      if (contestants.empty()) reach_steady_state(contestant, message);
      contestants.push_back(race.checked(message, contestant));
    };
    add("ping_pong", [=] {
      if (peer == 1) mpi.send(memory, count, type, peer, 0, comm);
      mpi.recv(memory, count, type, peer, 0, comm, MPI_STATUS_IGNORE);
      if (peer == 0) mpi.send(memory, count, type, peer, 0, comm);
    });
    add("exchange", [=] {
      std::array<MPI_Request, 2> requests{};
      mpi.irecv(in, count, type, peer, 0, comm, requests.data());
      mpi.isend(out, count, type, peer, 0, comm, &requests[1]);
      mpi.waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    });
    add("alltoallw", [=] {
      const std::array counts = {peer == 0 ? count : 0, peer == 1 ? count : 0};
      const std::array displacements = {0, 0};
      const std::array types = {type, type};
      mpi.alltoallw(out, counts.data(), displacements.data(), types.data(), in, counts.data(),
                    displacements.data(), types.data(), comm);
    });
  }
  race.note("bytes", static_cast<double>(message.packed.size()));
  race.run(contestants);
}

void add_races() {
  for (const auto& [set, workloads] : {std::pair("preload/standard/", standard_workloads()),
                                       std::pair("preload/varied/", varied_workloads())}) {
    for (const Workload& workload : workloads) {
      add_pair_race(set + workload.name,
                    [workload](const PairRace& race) { race_calls(race, workload); });
    }
  }
}

}  // namespace
}  // namespace stridepack::benchmarks

int main(int argc, char** argv) {
  return stridepack::benchmarks::run_pair_races(argc, argv, stridepack::benchmarks::add_races);
}
