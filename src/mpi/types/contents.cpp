#include "mpi/types/contents.hpp"

namespace stridepack::mpi {

Envelope::Envelope(MPI_Datatype handle) {
#if MPI_VERSION >= 4
  // The plain call is an error on a type from a large-count constructor.
  STRIDEPACK_CALL(Type_get_envelope_c, handle, &integers, &addresses, &counts, &types, &combiner);
#else
  int lengths[3] = {};
  STRIDEPACK_CALL(Type_get_envelope, handle, &lengths[0], &lengths[1], &lengths[2], &combiner);
  integers = lengths[0];
  addresses = lengths[1];
  types = lengths[2];
#endif
}

bool Envelope::predefined() const {
#if MPI_VERSION > 4 || (MPI_VERSION == 4 && MPI_SUBVERSION >= 1)
  if (combiner == MPI_COMBINER_VALUE_INDEX) return true;
#endif
  return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_INTEGER ||
         combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX;
}

Contents::Contents(MPI_Datatype handle, const Envelope& envelope)
    : numbers{envelope.combiner, std::vector<int>(envelope.integers),
              std::vector<MPI_Aint>(envelope.addresses), std::vector<MPI_Count>(envelope.counts)} {
  if (envelope.combiner == MPI_COMBINER_NAMED) return;
  std::vector<MPI_Datatype> handles(envelope.types);
  types.reserve(handles.size());
#if MPI_VERSION >= 4
  STRIDEPACK_CALL(Type_get_contents_c, handle, envelope.integers, envelope.addresses,
                  envelope.counts, envelope.types, numbers.integers.data(),
                  numbers.addresses.data(), numbers.counts.data(), handles.data());
#else
  STRIDEPACK_CALL(Type_get_contents, handle, static_cast<int>(envelope.integers),
                  static_cast<int>(envelope.addresses), static_cast<int>(envelope.types),
                  numbers.integers.data(), numbers.addresses.data(), handles.data());
#endif
  for (MPI_Datatype part : handles) types.emplace_back(part);
}

}  // namespace stridepack::mpi
