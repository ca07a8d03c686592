#include "mpi/preload/lifetime.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <exception>

#include "mpi/host.hpp"
#include "mpi/preload/devices.hpp"
#include "mpi/preload/intercept.hpp"
#include "mpi/preload/report.hpp"
#include "mpi/preload/requests.hpp"
#include "mpi/preload/stage.hpp"
#include "mpi/preload/types.hpp"
#include "stridepack/instruction_set.hpp"

namespace stridepack::mpi::preload {
namespace {

constinit int world_rank = 0;

/// The two libraries' handles differ in size, so not even passing calls on would be safe.
void require_matching_host() {
  if ((host_variable("ompi_mpi_comm_world") != nullptr) == host_is_open_mpi) return;
  stop(fmt::format(
      "this preload library is built for {}, but the program uses another MPI library. Build it "
      "with -Dmpi_library={}, or remove it from LD_PRELOAD",
      host_is_open_mpi ? "Open MPI" : "MPICH", host_is_open_mpi ? "mpich" : "openmpi"));
}

/// MPICH's releases share one binary interface, but differ in what can be served exactly.
bool is_built_for_this_release() {
#ifdef MPICH_NUMVERSION
  int version = 0;
  int subversion = 0;
  STRIDEPACK_HOST(Get_version)(&version, &subversion);
  if (version != MPI_VERSION || subversion != MPI_SUBVERSION) {
    std::fprintf(stderr,
                 "stridepack: leaving all calls to MPI: built for MPI %d.%d, but this is %d.%d\n",
                 MPI_VERSION, MPI_SUBVERSION, version, subversion);
    return false;
  }
#endif
  return true;
}

bool read_settings() try {
  policy = StagingPolicy::from_environment();
  return !instruction_set().empty();
} catch (const std::exception& error) {
  std::fprintf(stderr, "stridepack: leaving all calls to MPI: %s\n", error.what());
  return false;
}

template <class Initialize>
int start(const Initialize& initialize) {
  require_matching_host();
  const link_map* last_before_init = last_library();
  const int status = initialize();
  if (status != MPI_SUCCESS || active) return status;
  STRIDEPACK_HOST(Comm_rank)(MPI_COMM_WORLD, &world_rank);
  start_report();
  int level = MPI_THREAD_SINGLE;
  STRIDEPACK_HOST(Query_thread)(&level);
  multithreaded = level == MPI_THREAD_MULTIPLE;
  if (is_built_for_this_release() && read_settings() && start_types() && start_requests()) {
    start_device_watch(last_before_init);
    active = true;
  }
  return status;
}

int init(int* argc, char*** argv) {
  return start([&] { return STRIDEPACK_HOST(Init)(argc, argv); });
}

int init_thread(int* argc, char*** argv, int required, int* provided) {
  return start([&] { return STRIDEPACK_HOST(Init_thread)(argc, argv, required, provided); });
}

int finalize() {
  if (active.exchange(false)) {
    stop_types();
    stop_device_watch();
  }
  const int status = STRIDEPACK_HOST(Finalize)();
  if (status == MPI_SUCCESS) stop_requests();
  if (reporting) print_report(world_rank);
  return status;
}

}  // namespace

STRIDEPACK_INTERCEPT(Init, 2, init)
STRIDEPACK_INTERCEPT(Init_thread, 4, init_thread)
STRIDEPACK_INTERCEPT(Finalize, 0, finalize)

}  // namespace stridepack::mpi::preload
