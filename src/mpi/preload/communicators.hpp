// The communicators that the host has accepted, and that have not been freed since.
#pragma once

#include <optional>
#include <vector>

#include "mpi/host.hpp"
#include "mpi/preload/handle_table.hpp"

namespace stridepack::mpi::preload {

/// The ranks that the blocks of a collective call come from and go to.
struct Peers {
  explicit Peers(MPI_Comm comm);

  int count = 0;
  /// This process's place among them. Negative in an intercommunicator.
  int self = -1;
  /// The neighbours, some of which may be `MPI_PROC_NULL`. Empty without a topology.
  std::vector<int> sources;
  std::vector<int> destinations;
};

inline constinit HandleTable<MPI_Comm, std::optional<Peers>> valid_communicators;

inline bool is_valid(MPI_Comm comm) noexcept { return valid_communicators.find(comm) != nullptr; }

/// Call when a call of the host's on `comm` has succeeded.
void note_valid(MPI_Comm comm) noexcept;

/// Null unless `comm` is known to be valid. Only for collective calls, which never race each other.
const Peers* peers_of(MPI_Comm comm) noexcept;

/// The size of a valid communicator, or of its remote group.
int peer_count(MPI_Comm comm) noexcept;

}  // namespace stridepack::mpi::preload
