// A library that lies between the preload library and the host, and sees what is passed on.
#pragma once

#include <mpi.h>

namespace spy {

/// The calls of `MPI_Pack` and `MPI_Unpack` that reached the host from this thread.
int& passed_on();

/// While set, those calls return `MPI_ERR_OTHER` instead, for arguments that would crash the host.
bool& blocking();

/// The host's own.
decltype(&MPI_Pack) host_pack();
decltype(&MPI_Unpack) host_unpack();

}  // namespace spy
