// A profiling tool that prints each call of MPI_Pack.
#include <mpi.h>

#include <cstdio>

int MPI_Pack(const void* inbuf, int incount, MPI_Datatype datatype, void* outbuf, int outsize,
             int* position, MPI_Comm comm) {
  std::puts("profiled");
  return PMPI_Pack(inbuf, incount, datatype, outbuf, outsize, position, comm);
}
