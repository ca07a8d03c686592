// A plain MPI program on two ranks, which runs under the preload library: the group "preload".
#include <mpi.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "pair.hpp"
#include "preload.hpp"

namespace stridepack::benchmarks {
namespace {

/// An exchange by persistent requests. The host decides how to move the data when they are made, so
/// each contestant has its own.
class PersistentExchange {
 public:
  PersistentExchange() = default;
  PersistentExchange(const PersistentExchange&) = delete;
  PersistentExchange& operator=(const PersistentExchange&) = delete;
  ~PersistentExchange() {
    for (MPI_Request& request : requests_) {
      if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
    }
  }

  void run(const Message& message, const std::byte* out, std::byte* in, int peer) {
    if (requests_[0] == MPI_REQUEST_NULL) {
      const int count = message.workload.count;
      MPI_Recv_init(in, count, message.type, peer, 0, MPI_COMM_WORLD, requests_.data());
      MPI_Send_init(out, count, message.type, peer, 0, MPI_COMM_WORLD, &requests_[1]);
    }
    MPI_Startall(2, requests_.data());
    MPI_Waitall(2, requests_.data(), MPI_STATUSES_IGNORE);
  }

 private:
  std::array<MPI_Request, 2> requests_ = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
};

/// The message once for each rank. Only the pages that hold it are touched.
class Blocks {
 public:
  explicit Blocks(Message& message)
      : message_(message),
        span_((message.memory.size() + 63) / 64 * 64),
        bytes_(std::make_unique_for_overwrite<std::byte[]>(2 * span_)) {
    const HandLoops& by_hand = message.workload.by_hand;
    by_hand.pack(message.memory.data(), message.packed.data());
    for (const std::size_t start : {std::size_t{0}, span_})
      by_hand.unpack(&bytes_[start], message.packed.data());
  }

  [[nodiscard]] std::byte* data() const { return bytes_.get(); }
  [[nodiscard]] MPI_Aint span() const { return static_cast<MPI_Aint>(span_); }

  /// Puts rank 0's block where the check looks for it, and clears it for the next check.
  void deliver() {
    const HandLoops& by_hand = message_.workload.by_hand;
    by_hand.pack(data(), message_.packed.data());
    by_hand.unpack(message_.memory.data(), message_.packed.data());
    std::ranges::fill(message_.packed, std::byte{0});
    by_hand.unpack(data(), message_.packed.data());
  }

 private:
  Message& message_;
  std::size_t span_;
  std::unique_ptr<std::byte[]> bytes_;
};

void race_calls(const PairRace& race, const Workload& workload) {
  Message message(workload, Direction::pack);
  const int peer = race.peer();
  const int count = workload.count;
  MPI_Datatype type = message.type;
  MPI_Comm comm = MPI_COMM_WORLD;
  std::byte* const memory = message.memory.data();
  const Blocks sent(message);
  Blocks received(message);
  Types types;
  MPI_Datatype block = types.resized(sent.span(), types.contiguous(count, type));
  MPI_Type_commit(&block);

  std::vector<Contestant> contestants;
  const auto add = [&](const Contestant& contestant, bool fills_blocks = false) {
    if (!contestant.name.starts_with("host_")) reach_steady_state(contestant, message);
    race.checked(message, {contestant.name, [&] {
                             if (fills_blocks && peer == 0) received.deliver();
                             contestant.repeat(1);
                             if (fills_blocks && peer == 0) received.deliver();
                           }});
    contestants.push_back(contestant);
  };
  const auto add_both = [&](const std::string& name, const auto& job, bool fills_blocks = false) {
    add({name, job}, fills_blocks);
    add(by_host({name, job}, "host_" + name), fills_blocks);
  };

  add_both("ping_pong", [=] {
    if (peer == 1) MPI_Send(memory, count, type, peer, 0, comm);
    MPI_Recv(memory, count, type, peer, 0, comm, MPI_STATUS_IGNORE);
    if (peer == 0) MPI_Send(memory, count, type, peer, 0, comm);
  });
  std::array<PersistentExchange, 2> exchanges;
  const auto persistent = [&](int which) {
    return Contestant("persistent", [&, which] {
      exchanges[which].run(message, sent.data(), received.data(), peer);
    });
  };
  add(persistent(0), true);
  add(by_host(persistent(1), "host_persistent"), true);
  add_both(
      "alltoall", [&] { MPI_Alltoall(sent.data(), 1, block, received.data(), 1, block, comm); },
      true);
  add_both("bcast", [=] {
    for (const int root : {0, 1}) MPI_Bcast(memory, count, type, root, comm);
  });
  add_both(
      "gather",
      [&] {
        for (const int root : {1, 0})
          MPI_Gather(sent.data(), 1, block, received.data(), 1, block, root, comm);
      },
      true);
  race.note("bytes", static_cast<double>(message.packed.size()));
  race.run(contestants);
}

void add_races() {
  for (const auto& [set, workloads] : {std::pair("preload/standard/", standard_workloads()),
                                       std::pair("preload/varied/", varied_workloads()),
                                       std::pair("preload/grids/", grid_workloads())}) {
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
