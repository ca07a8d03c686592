// Import and export of MPI's datatypes, for C.
#include "c/boundary.hpp"
#include "mpi/host.hpp"
#include "stridepack/mpi.h"
#include "stridepack/mpi.hpp"

namespace mpi = stridepack::mpi;
using namespace stridepack::c;

namespace {

/// The type may be predefined, and its duplicate never is.
MPI_Datatype freeable(const mpi::Type& type) {
  MPI_Datatype duplicate = MPI_DATATYPE_NULL;
  STRIDEPACK_CALL(Type_dup, type.get(), &duplicate);
  return duplicate;
}

}  // namespace

stridepack_status stridepack_mpi_import_type(MPI_Datatype handle, stridepack_datatype** result) {
  return new_datatype(result, [&] { return mpi::import_type(handle); });
}

stridepack_status stridepack_mpi_export_type(const stridepack_datatype* type,
                                             MPI_Datatype* result) {
  return produce(result, [&] { return freeable(mpi::export_type(type_of(type))); });
}

stridepack_status stridepack_mpi_export_share(const stridepack_datatype* type, int64_t count,
                                              MPI_Datatype* result) {
  return produce(result, [&] { return freeable(mpi::export_share(type_of(type), count)); });
}
