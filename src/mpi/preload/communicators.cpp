#include "mpi/preload/communicators.hpp"

#include <utility>

#include "mpi/preload/intercept.hpp"
#include "mpi/preload/lifetime.hpp"
#include "mpi/preload/requests.hpp"

namespace stridepack::mpi::preload {
namespace {

/// A delete callback may still use a communicator, but must not get it noted again.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool releasing = false;

/// Forgets the handle first, because the host may give it to another thread before it returns.
int release(int (*host)(MPI_Comm*), MPI_Comm* comm) {
  const FreedReceiveCheck check;
  end_complete_sends();
  HandleWatch::note_release();
  if (comm != nullptr) valid_communicators.erase(*comm);
  const bool was_releasing = std::exchange(releasing, true);
  const int status = host(comm);
  releasing = was_releasing;
  return status;
}

/// MPICH waits here until every request on the communicator has been freed.
int disconnect(int (*host)(MPI_Comm*), MPI_Comm* comm) {
  if (!host_is_open_mpi) hand_back_sends();
  return release(host, comm);
}

bool is_inter(MPI_Comm comm) noexcept {
  int inter = 0;
  STRIDEPACK_HOST(Comm_test_inter)(comm, &inter);
  return inter != 0;
}

std::vector<int> cartesian_neighbors(MPI_Comm comm) {
  int dimensions = 0;
  STRIDEPACK_CALL(Cartdim_get, comm, &dimensions);
  std::vector<int> ranks(2 * dimensions);
  for (int axis = 0; axis < dimensions; ++axis) {
    STRIDEPACK_CALL(Cart_shift, comm, axis, 1, &ranks[2 * axis], &ranks[2 * axis + 1]);
  }
  return ranks;
}

std::vector<int> graph_neighbors(MPI_Comm comm, int rank) {
  int degree = 0;
  STRIDEPACK_CALL(Graph_neighbors_count, comm, rank, &degree);
  std::vector<int> ranks(degree);
  if (degree != 0) STRIDEPACK_CALL(Graph_neighbors, comm, rank, degree, ranks.data());
  return ranks;
}

void read_distributed_graph(MPI_Comm comm, Peers& peers) {
  int in = 0;
  int out = 0;
  int weighted = 0;
  STRIDEPACK_CALL(Dist_graph_neighbors_count, comm, &in, &out, &weighted);
  // Hosts refuse null arrays, even empty ones.
  std::vector<int> weights(in + out + 1);
  peers.sources.resize(in + 1);
  peers.destinations.resize(out + 1);
  STRIDEPACK_CALL(Dist_graph_neighbors, comm, in, peers.sources.data(), weights.data(), out,
                  peers.destinations.data(), &weights[in]);
  peers.sources.pop_back();
  peers.destinations.pop_back();
}

}  // namespace

Peers::Peers(MPI_Comm comm) : count(peer_count(comm)) {
  if (is_inter(comm)) return;
  STRIDEPACK_CALL(Comm_rank, comm, &self);
  int topology = MPI_UNDEFINED;
  STRIDEPACK_CALL(Topo_test, comm, &topology);
  if (topology == MPI_CART) sources = destinations = cartesian_neighbors(comm);
  if (topology == MPI_GRAPH) sources = destinations = graph_neighbors(comm, self);
  if (topology == MPI_DIST_GRAPH) read_distributed_graph(comm, *this);
}

void note_valid(MPI_Comm comm) noexcept {
  if (is_valid(comm) || releasing) return;
  valid_communicators.insert(comm, [](std::optional<Peers>& peers) { peers.reset(); });
}

const Peers* peers_of(MPI_Comm comm) noexcept try {
  std::optional<Peers>* peers = valid_communicators.find(comm);
  if (peers == nullptr) return nullptr;
  return peers->has_value() ? &**peers : &peers->emplace(comm);
} catch (...) {
  return nullptr;
}

int peer_count(MPI_Comm comm) noexcept {
  int count = 0;
  (is_inter(comm) ? STRIDEPACK_HOST(Comm_remote_size) : STRIDEPACK_HOST(Comm_size))(comm, &count);
  return count;
}

STRIDEPACK_WRAP(Comm_free, 1, release)
STRIDEPACK_WRAP(Comm_disconnect, 1, disconnect)

}  // namespace stridepack::mpi::preload
