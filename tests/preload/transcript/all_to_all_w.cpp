// MPI_Alltoallw and MPI_Neighbor_alltoallw.
#include <algorithm>
#include <functional>
#include <string_view>

#include "transcript.hpp"

namespace stridepack::transcript {
namespace {

/// One side of a call. Block `i` has `length(i)` ints: a column, but plain ints if negative.
template <class Displacement>
struct Blocks {
  Blocks(int count, int room, int seed, const std::function<int(int)>& length)
      : field(std::max(count, 1) * room, seed) {
    for (int i = 0; i < count; ++i) {
      counts.push_back(length(i) > 0 ? 1 : -length(i));
      displacements.push_back(i * room * 3 * int(sizeof(int)));
      types.push_back(length(i) > 0 ? column(length(i)) : MPI_INT);
    }
  }

  Field field;
  std::vector<int> counts;
  std::vector<Displacement> displacements;
  std::vector<MPI_Datatype> types;
};

template <class Call, class Displacement>
void run(const char* name, Call call, const void* from, Blocks<Displacement>& out, void* to,
         Blocks<Displacement>& in, MPI_Comm comm) {
  const int result = call(from, out.counts.data(), out.displacements.data(), out.types.data(), to,
                          in.counts.data(), in.displacements.data(), in.types.data(), comm);
  // The class of an error in transit depends on when the host sees it.
  const bool in_transit = result != MPI_SUCCESS && std::string_view(name) == "truncated";
  note(fmt::format("{}: {}; {} {}", name, verdict(in_transit ? MPI_ERR_TRUNCATE : result),
                   out.field.hash(), in.field.hash()));
}

void all_to_all(const char* name, MPI_Comm comm, int peers, int room,
                const std::function<int(int)>& sent, const std::function<int(int)>& received) {
  Blocks<int> out(peers, room, 1, sent);
  Blocks<int> in(peers, room, 2, received);
  run(name, MPI_Alltoallw, out.field.data(), out, in.field.data(), in, comm);
}

void every_all_to_all(int length) {
  const auto whole = [=](int) { return length; };
  all_to_all("columns", world, ranks, length, whole, whole);
  all_to_all(
      "mixed", world, ranks, length, [=](int to) { return (rank + to) % 3 == 1 ? 0 : length; },
      [=](int from) { return (rank + from) % 3 == 1 ? 0
                             : from % 2 == 0        ? length
                                                    : -length; });
  all_to_all(
      "short", world, ranks, length, [=](int to) { return to == rank ? length : length / 2; },
      whole);

  Blocks<int> both(ranks, length, 3, whole);
  run("in place", MPI_Alltoallw, MPI_IN_PLACE, both, both.field.data(), both, world);

  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm inter = MPI_COMM_NULL;
  MPI_Comm_split(world, rank == 0 ? 0 : 1, rank, &half);
  MPI_Intercomm_create(half, 0, world, rank == 0 ? 1 : 0, 0, &inter);
  all_to_all("between groups", inter, rank == 0 ? ranks - 1 : 1, length, whole, whole);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&half);
}

void errors() {
  constexpr int length = lengths[0];
  const auto whole = [](int) { return length; };
  Blocks<int> out(ranks, length, 6, whole);
  Blocks<int> in(ranks, length, 7, whole);
  in.counts[peer] = -1;
  run("negative count", MPI_Alltoallw, out.field.data(), out, in.field.data(), in, world);
  run("receive in place", MPI_Alltoallw, out.field.data(), out, MPI_IN_PLACE, in, world);

  // The host completes the call's messages with its own `MPI_Waitall`.
  if (!waitall_may_fail) return;
  // Among more ranks, which messages arrive before the error ends the call is a race.
  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm_split(world, rank / 2, rank, &pair);
  all_to_all("truncated", pair, 2, length, whole,
             [](int from) { return from == rank % 2 ? length : length / 2; });
  MPI_Barrier(world);
  MPI_Comm_free(&pair);
}

void neighbors(const char* name, MPI_Comm comm, int sources, int destinations) {
  for (const int length : lengths) {
    const auto mixed = [=](int block) { return block == 2 ? -length : length; };
    Blocks<MPI_Aint> out(destinations, length, 8, mixed);
    Blocks<MPI_Aint> in(sources, length, 9, mixed);
    for (Blocks<MPI_Aint>* side : {&out, &in}) {
      // MPICH refuses null arrays, even empty ones.
      side->counts.push_back(0);
      side->displacements.push_back(0);
      side->types.push_back(MPI_INT);
    }
    run(name, MPI_Neighbor_alltoallw, out.field.data(), out, in.field.data(), in, comm);
  }
  MPI_Comm_free(&comm);
}

void every_topology() {
  MPI_Comm comm = MPI_COMM_NULL;
  const std::array sizes = {2, ranks / 2};
  for (const int periodic : {0, 1}) {
    const std::array periods = {periodic, 1};
    MPI_Cart_create(world, 2, sizes.data(), periods.data(), 0, &comm);
    neighbors("grid", comm, 4, 4);
  }

  std::vector<int> ends;
  std::vector<int> edges;
  for (int node = 0; node < ranks; ++node) {
    ends.push_back(node + 1);
    edges.push_back(node ^ 1);
  }
  MPI_Graph_create(world, ranks, ends.data(), edges.data(), 0, &comm);
  neighbors("graph", comm, 1, 1);

  const int weight = 1;
  MPI_Dist_graph_create_adjacent(world, first ? 0 : 1, &peer, &weight, first ? 1 : 0, &peer,
                                 &weight, MPI_INFO_NULL, 0, &comm);
  neighbors("one way", comm, first ? 0 : 1, first ? 1 : 0);
}

}  // namespace

void all_to_all_w() {
  area("MPI_Alltoallw");
  for (const int length : lengths) every_all_to_all(length);
  errors();
  area("MPI_Neighbor_alltoallw");
  every_topology();
}

}  // namespace stridepack::transcript
