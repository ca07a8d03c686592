// Times stridepack's messages on two ranks: the groups "messages" and "stream".
#include <malloc.h>

#include "pair.hpp"
#include "peak.hpp"
#include "stridepack/instruction_set.hpp"
#include "stridepack/mpi.hpp"
#include "workloads/hand_loop.hpp"

namespace stridepack::benchmarks {
namespace {

void send_typed(Message& message, int peer) {
  MPI_Send(message.memory.data(), message.workload.count, message.type, peer, 0, MPI_COMM_WORLD);
}

void receive_typed(Message& message, int peer) {
  MPI_Recv(message.memory.data(), message.workload.count, message.type, peer, 0, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
}

void send_packed(Message& message, int peer) {
  MPI_Send(message.packed.data(), static_cast<int>(message.packed.size()), MPI_PACKED, peer, 0,
           MPI_COMM_WORLD);
}

void receive_packed(Message& message, int peer) {
  MPI_Recv(message.packed.data(), static_cast<int>(message.packed.size()), MPI_PACKED, peer, 0,
           MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void race_messages(const PairRace& race, const Workload& workload) {
  Message message(workload, Direction::pack);
  const Datatype type = mpi::import_type(message.type);
  const int count = workload.count;
  const int peer = race.peer();
  Buffer& memory = message.memory;
  Buffer& packed = message.packed;
  const auto bytes = static_cast<int>(packed.size());
  const auto round_trip = [&](const char* name, auto send, auto receive) {
    return race.checked(message, {name, [=] {
                                    if (peer == 1) send();
                                    receive();
                                    if (peer == 0) send();
                                  }});
  };
  race.note("bytes", bytes);
  race.run({
      round_trip(
          "stridepack", [&] { mpi::send(type, count, memory, peer, 0, MPI_COMM_WORLD); },
          [&] { mpi::recv(type, count, memory, peer, 0, MPI_COMM_WORLD); }),
      round_trip(
          "isend", [&] { mpi::isend(type, count, memory, peer, 0, MPI_COMM_WORLD).wait(); },
          [&] { mpi::irecv(type, count, memory, peer, 0, MPI_COMM_WORLD).wait(); }),
      round_trip(
          "in_place",
          [&] { mpi::isend_in_place(type, count, memory, peer, 0, MPI_COMM_WORLD).wait(); },
          [&] { mpi::irecv(type, count, memory, peer, 0, MPI_COMM_WORLD).wait(); }),
      round_trip(
          "typed", [&] { send_typed(message, peer); }, [&] { receive_typed(message, peer); }),
      round_trip(
          "staged",
          [&] {
            int position = 0;
            MPI_Pack(memory.data(), count, message.type, packed.data(), bytes, &position,
                     MPI_COMM_WORLD);
            send_packed(message, peer);
          },
          [&] {
            receive_packed(message, peer);
            int position = 0;
            MPI_Unpack(packed.data(), bytes, &position, memory.data(), count, message.type,
                       MPI_COMM_WORLD);
          }),
  });
}

/// Every other block of `block_bytes`.
template <int block_bytes>
void race_stream(const PairRace& race) {
  const int count = (race.timed() ? 256 << 20 : 8 << 20) / block_bytes;
  constexpr int blocklen = block_bytes / sizeof(double);
  const Workload workload = {
      "", [=](Types& t) { return t.vector(count, blocklen, 2 * blocklen, MPI_DOUBLE); }, 1,
      strided_loops<sizeof(double), blocklen>(count, 2 * blocklen)};
  Message message(workload, Direction::pack);
  const Datatype type = mpi::import_type(message.type);
  const mpi::Channel channel(MPI_COMM_WORLD);
  const int peer = race.peer();
  Buffer& memory = message.memory;
  const auto one_way = [peer](const char* name, auto send, auto receive) {
    const auto job = [=] {
      if (peer == 1) send();
      if (peer == 0) receive();
      MPI_Barrier(MPI_COMM_WORLD);
    };
    return Contestant(name, job, [] { malloc_trim(0); });
  };
  const Contestant stream = one_way(
      "stream", [&] { channel.send(type, 1, memory, peer, 0); },
      [&] { channel.recv(type, 1, memory, peer, 0); });
  const Contestant unshared = one_way(
      "unshared", [&] { channel.send(type, 1, memory, peer, 0, {.share_memory = false}); },
      [&] { channel.recv(type, 1, memory, peer, 0); });
  const Contestant staged = one_way(
      "staged",
      [&] {
        pack(type, memory, message.packed);
        send_packed(message, peer);
      },
      [&] {
        receive_packed(message, peer);
        unpack(type, message.packed, memory);
      });
  const Contestant typed =
      one_way("typed", [&] { send_typed(message, peer); }, [&] { receive_typed(message, peer); });

  race.note("bytes", static_cast<double>(message.packed.size()));
  if (race.timed()) race.note("stream_bytes", peak_bytes(stream));
  race.run({race.checked(message, stream), race.checked(message, unshared),
            race.checked(message, staged), race.checked(message, typed)});
}

void add_races() {
  add_context("kernels", instruction_set());
  for (const Workload& workload : standard_workloads()) {
    add_pair_race("messages/standard/" + workload.name,
                  [workload](const PairRace& race) { race_messages(race, workload); });
  }
  add_pair_race("stream/blocks/8B", race_stream<8>);
  add_pair_race("stream/blocks/64B", race_stream<64>);
  add_pair_race("stream/blocks/1KiB", race_stream<1024>);
}

}  // namespace
}  // namespace stridepack::benchmarks

int main(int argc, char** argv) {
  return stridepack::benchmarks::run_pair_races(argc, argv, stridepack::benchmarks::add_races);
}
