// What the preloaded shim offers the module that it loads at `MPI_Init`.
#pragma once

namespace stridepack::mpi::preload {

struct Shim {
  /// What the program would reach without the shim, even in a host that was loaded privately. Both
  /// give null if there is none.
  void* (*find_function)(const char* name);
  void* (*find_variable)(const char* name);
  /// Sends the calls of a function that the shim exports to `handler` rather than to the host.
  void (*hook)(const char* name, void* handler);
  /// Tells the user, once for the job, why nothing is served.
  void (*decline)(const char* reason);
};

/// The module's one export. It is called before the host is initialized, with the host's
/// `MPI_Get_library_version`.
extern "C" [[gnu::visibility("default")]] void stridepack_attach(const Shim& given,
                                                                 const char* host_version);

}  // namespace stridepack::mpi::preload
