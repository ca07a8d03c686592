// What the samples of the MPI pages take for granted. Only the README's runs, since the others
// need more ranks: their functions are inline, so that they are compiled and never linked.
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

inline void types(MPI_Comm comm, MPI_Datatype handle) {
#include "mpi-datatypes.inc"
}

inline void messages(MPI_Comm comm) {
#include "checked-streams.inc"
#include "messages.inc"
}

inline void exchanges(MPI_Comm comm) {
#include "exchange.inc"
}

extern Grid u, v, slab, pencil;
extern std::vector<float> whole;
extern std::int64_t n, nx, ny, nz, first;
extern const sp::View current, following, density, pressure, velocity, surface, east_wind, block;

inline void halos(MPI_Comm comm, MPI_Comm cart) {
#include "halos.inc"
#include "redistributions.inc"
}

/// On one periodic rank, the first ghost stands for the last cell.
static bool readme(MPI_Comm cart) {
#include "README.inc"
  u[(64 * 66 + 64) * 66 + 64] = 7;
  halo.exchange();
  return u[0] == 7;
}

int main() {
  MPI_Init(nullptr, nullptr);
  const std::array ones = {1, 1, 1};
  MPI_Comm cart = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_SELF, 3, ones.data(), ones.data(), 0, &cart);
  const bool right = readme(cart);
  MPI_Finalize();
  return right ? 0 : 1;
}
