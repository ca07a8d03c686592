// Datatypes made by plain MPI calls, and memory for them.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "support/random.hpp"

namespace stridepack::support {

/// Every predefined type that the standard names and the host has, and some Fortran kinds.
std::vector<MPI_Datatype> predefined_handles();

/// The number of seeds for a property test: `usual`, times the variable STRIDEPACK_TEST_SCALE.
int seeds(int usual);

/// Frees the types that it has made.
class HostTypes {
 public:
  HostTypes() = default;
  HostTypes(const HostTypes&) = delete;
  HostTypes& operator=(const HostTypes&) = delete;
  ~HostTypes();

  template <class Constructor, class... Arguments>
  MPI_Datatype make(Constructor constructor, Arguments... arguments) {
    MPI_Datatype handle = MPI_DATATYPE_NULL;
    constructor(arguments..., &handle);
    return made_.emplace_back(handle);
  }

  MPI_Datatype structure(const std::vector<int>& blocklens,
                         const std::vector<MPI_Aint>& displacements,
                         const std::vector<MPI_Datatype>& types);

  /// Nests all constructors with small arguments, so that blocks often touch, overlap or vanish,
  /// as they do where hosts take short cuts. Appends its spelling to `text`.
  MPI_Datatype random(Random& random, int depth, std::string& text);

 private:
  std::vector<MPI_Datatype> made_;
};

MPI_Datatype committed(MPI_Datatype handle);

/// Random memory for `count` items, with room for a host that strays outside their true bounds.
struct Arena {
  Arena(MPI_Datatype handle, int count, Random& random);

  /// False for a type so large that no memory was made.
  [[nodiscard]] bool usable() const { return !bytes.empty(); }
  [[nodiscard]] std::byte* origin() { return &bytes[bytes.size() / 2]; }

  int packed_size = 0;
  std::vector<std::byte> bytes;
};

}  // namespace stridepack::support
