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

using Particles = std::vector<std::array<double, 4>>;
extern Particles particles;
extern std::vector<int> indices;
std::size_t remove_particles(Particles& from, const std::vector<int>& leaving);

void types(MPI_Comm comm, MPI_Datatype handle) {
#include "mpi.inc"
}

void messages(MPI_Comm comm) {
#include "messages.inc"
}

void exchanges(MPI_Comm comm) {
#include "exchange.inc"
}

extern Grid u, v, slab, pencil;
extern std::vector<float> whole;
extern std::int64_t n, nx, ny, nz, first;
extern const sp::View current, following, density, pressure, velocity, surface, east_wind, block;

void halos(MPI_Comm comm, MPI_Comm cart) {
#include "halos.inc"
}
