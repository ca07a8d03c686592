// How the host says that a type was made.
#pragma once

#include <cstdint>
#include <vector>

#include "mpi/host.hpp"
#include "stridepack/mpi.hpp"

namespace stridepack::mpi {

/// A type's combiner, and the lengths of its `Contents`.
struct Envelope {
  explicit Envelope(MPI_Datatype handle);

  /// Named types, Fortran kinds and pairs: those that a program may not free.
  [[nodiscard]] bool predefined() const;
  [[nodiscard]] std::int64_t entries() const { return integers + addresses + counts + types; }

  int combiner = MPI_COMBINER_NAMED;
  MPI_Count integers = 0;
  MPI_Count addresses = 0;
  MPI_Count counts = 0;
  MPI_Count types = 0;
};

/// A constructor and its arguments, other than types.
struct Numbers {
  int combiner = MPI_COMBINER_NAMED;
  std::vector<int> integers;
  std::vector<MPI_Aint> addresses;
  /// Filled only by MPI 4's large-count constructors, with all their lengths and displacements.
  std::vector<MPI_Count> counts;

  auto operator<=>(const Numbers&) const = default;
};

struct Contents {
  Contents(MPI_Datatype handle, const Envelope& envelope);

  Numbers numbers;
  std::vector<Type> types;
};

}  // namespace stridepack::mpi
