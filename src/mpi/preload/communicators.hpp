// The communicators that the host has accepted, and that have not been freed since.
#pragma once

#include <variant>

#include "mpi/host.hpp"
#include "mpi/preload/handle_table.hpp"

namespace stridepack::mpi::preload {

inline constinit HandleTable<MPI_Comm, std::monostate> valid_communicators;

inline bool is_valid(MPI_Comm comm) noexcept { return valid_communicators.find(comm) != nullptr; }

/// Call when a call of the host's on `comm` has succeeded.
inline void note_valid(MPI_Comm comm) noexcept {
  if (!is_valid(comm)) valid_communicators.insert(comm, [](std::monostate& /*unused*/) {});
}

}  // namespace stridepack::mpi::preload
