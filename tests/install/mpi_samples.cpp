// What the samples of the MPI pages take for granted. They are compiled, but need ranks to run.
#include <stridepack/mpi.hpp>
#include <stridepack/stridepack.hpp>

namespace sp = stridepack;
using Grid = std::vector<double>;

void update_interior(const Grid& grid, Grid& next);
void update_edges(const Grid& grid, Grid& next);

extern Grid grid, next, matrix, message, values;
extern int rows, columns, capacity, cells, steps, rank, peer, left, right, tag;
extern const sp::Datatype face, east_face, west_face, east_ghosts, west_ghosts;

void types(MPI_Comm comm, MPI_Datatype handle) {
#include "mpi.inc"
}

void messages(MPI_Comm comm) {
#include "messages.inc"
}

void exchanges(MPI_Comm comm) {
#include "exchange.inc"
}
