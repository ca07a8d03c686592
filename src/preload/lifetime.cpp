// The start and the end of the module's work.
#include <exception>

#include "preload/devices.hpp"
#include "preload/pack.hpp"
#include "preload/symbols.hpp"
#include "preload/types.hpp"
#include "stridepack/instruction_set.hpp"

namespace stridepack::mpi::preload {
namespace {

int finalize() {
  active = false;
  shim.hook("stridepack_pause", nullptr);
  hook("MPI_Finalize", STRIDEPACK_HOST(Finalize));
  int rank = 0;
  STRIDEPACK_HOST(Comm_rank)(MPI_COMM_WORLD, &rank);
  print_report(rank);
  close_seam();
  stop_device_watch();
  return STRIDEPACK_HOST(Finalize)();
}

/// `status` is that of the host's initialization.
int start(int status) noexcept try {
  if (status != MPI_SUCCESS || active) return status;
  start_device_watch();
  test_seam();
  start_report();
  hook_pack_calls();
  hook("MPI_Finalize", finalize);
  hook("stridepack_pause", +[](int paused) { active = paused == 0; });
  active = true;
  return status;
} catch (const std::exception& error) {
  active = false;
  stop_device_watch();
  shim.decline(error.what());
  return status;
}

int init(int* argc, char*** argv) { return start(STRIDEPACK_HOST(Init)(argc, argv)); }

int init_thread(int* argc, char*** argv, int required, int* provided) {
  return start(STRIDEPACK_HOST(Init_thread)(argc, argv, required, provided));
}

}  // namespace

void stridepack_attach(const Shim& given, const char* host_version) try {
  shim = given;
  instruction_set();  // A bad setting is refused now, and not in each call.
  open_seam(host_version);
  hook("MPI_Init", init);
  hook("MPI_Init_thread", init_thread);
} catch (const std::exception& error) {
  shim.decline(error.what());
}

}  // namespace stridepack::mpi::preload
