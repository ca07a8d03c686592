#include "preload/spy.hpp"

#include <dlfcn.h>

int& spy::passed_on() {
  static thread_local int calls = 0;
  return calls;
}

bool& spy::blocking() {
  static bool is_blocking = false;
  return is_blocking;
}

decltype(&MPI_Pack) spy::host_pack() {
  static void* const address = dlsym(RTLD_NEXT, "PMPI_Pack");
  return reinterpret_cast<decltype(&MPI_Pack)>(address);
}

decltype(&MPI_Unpack) spy::host_unpack() {
  static void* const address = dlsym(RTLD_NEXT, "PMPI_Unpack");
  return reinterpret_cast<decltype(&MPI_Unpack)>(address);
}

extern "C" {

int PMPI_Pack(const void* inbuf, int incount, MPI_Datatype datatype, void* outbuf, int outsize,
              int* position, MPI_Comm comm) {
  ++spy::passed_on();
  if (spy::blocking()) return MPI_ERR_OTHER;
  return spy::host_pack()(inbuf, incount, datatype, outbuf, outsize, position, comm);
}

int PMPI_Unpack(const void* inbuf, int insize, int* position, void* outbuf, int outcount,
                MPI_Datatype datatype, MPI_Comm comm) {
  ++spy::passed_on();
  if (spy::blocking()) return MPI_ERR_OTHER;
  return spy::host_unpack()(inbuf, insize, position, outbuf, outcount, datatype, comm);
}

// With both names, the preload library takes this for the host rather than for a profiling tool.
[[gnu::alias("PMPI_Pack")]] decltype(PMPI_Pack) MPI_Pack;
[[gnu::alias("PMPI_Unpack")]] decltype(PMPI_Unpack) MPI_Unpack;
}
