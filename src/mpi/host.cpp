#include "mpi/host.hpp"

#include <array>

namespace stridepack::mpi {

void require_success(int status, const char* function) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  STRIDEPACK_HOST(Error_string)(status, text.data(), &length);
  detail::fail(ErrorCode::mpi, "{} failed: {}", function, text.data());
}

bool running() noexcept {
  int initialized = 0;
  int finalized = 0;
  STRIDEPACK_HOST(Initialized)(&initialized);
  STRIDEPACK_HOST(Finalized)(&finalized);
  return initialized != 0 && finalized == 0;
}

void require_running() {
  if (!running()) {
    detail::fail(ErrorCode::mpi, "MPI datatypes exist only between MPI_Init and MPI_Finalize");
  }
}

HostBounds::HostBounds(MPI_Datatype handle) {
  STRIDEPACK_CALL(Type_size_x, handle, &size);
  STRIDEPACK_CALL(Type_get_extent_x, handle, &lb, &extent);
  STRIDEPACK_CALL(Type_get_true_extent_x, handle, &true_lb, &true_extent);
}

}  // namespace stridepack::mpi
