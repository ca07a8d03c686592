// What a serial build links in place of MPI, such as MUMPS's libmpiseq. It has no `PMPI_` names.
#include <cstdio>

extern "C" {
int MPI_Init(int* /*argc*/, char*** /*argv*/) { return std::puts("stand-in") < 0 ? 1 : 0; }
int MPI_Finalize() { return std::puts("stand-in") < 0 ? 1 : 0; }
}
