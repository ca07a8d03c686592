// Calls into the host: the MPI library that stridepack runs beside.
//
// libstridepack-mpi links the host. The preload library does not, so that a shell or a launcher
// that inherits it loads no MPI. It looks up each function and handle when it first needs it.
#pragma once

#include <mpi.h>

#include "base/fail.hpp"

#ifdef STRIDEPACK_PRELOAD

namespace stridepack::mpi::preload {

/// The preload library defines these. They throw `mpi` if the host lacks the name.
void* host_function(const char* name);
void* host_variable(const char* name);

}  // namespace stridepack::mpi::preload

/// The host's `MPI_name`, past the preload library's own.
#define STRIDEPACK_HOST(name)                                                              \
  ([] {                                                                                    \
    static void* const address = ::stridepack::mpi::preload::host_function("PMPI_" #name); \
    return reinterpret_cast<decltype(&PMPI_##name)>(address);                              \
  }())

#ifdef OPEN_MPI
// Open MPI's predefined handles are the addresses of its variables.
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(Handle, name)                                       \
  ([] {                                                                            \
    static void* const address = ::stridepack::mpi::preload::host_variable(#name); \
    return static_cast<Handle>(address);                                           \
  }())
#endif

#else

#define STRIDEPACK_HOST(name) MPI_##name

#endif

/// Calls the host's `MPI_name`, and throws `mpi` if that returns an error.
#define STRIDEPACK_CALL(name, ...) \
  ::stridepack::mpi::require_success(STRIDEPACK_HOST(name)(__VA_ARGS__), "MPI_" #name)

namespace stridepack::mpi {

#ifdef OPEN_MPI
inline constexpr bool host_is_open_mpi = true;
#else
inline constexpr bool host_is_open_mpi = false;
#endif

void require_success(int status, const char* function);

/// Whether MPI has been initialized and not yet finalized.
bool running() noexcept;
void require_running();

/// What the host says of a type, in bytes.
struct HostBounds {
  explicit HostBounds(MPI_Datatype handle);

  MPI_Count size = 0;
  MPI_Count lb = 0;
  MPI_Count extent = 0;
  MPI_Count true_lb = 0;
  MPI_Count true_extent = 0;
};

}  // namespace stridepack::mpi
