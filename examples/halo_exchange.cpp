// Heat spreads through a 3-D grid that two MPI ranks share. The grid is cut across its fastest
// axis, so no two cells of a face are adjacent in memory. stridepack exchanges the faces.
#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <vector>

#include "stridepack/mpi.hpp"
#include "stridepack/stridepack.hpp"

namespace sp = stridepack;

namespace {

constexpr int side = 64;  // Each rank owns a cube of this many cells along each axis.
constexpr int ranks = 2;
constexpr int steps = 100;

/// `width` by `side` by `side` cells inside one layer of ghost cells. Space wraps around along x,
/// and the other walls stay cold.
class Grid {
 public:
  Grid(int width, int first_x) : width_(width), cells_((side + 2) * (side + 2) * (width + 2)) {
    each_cell([&](int z, int y, int x) {
      const double distance = std::hypot(first_x + x - 0.9 * side, y - 0.4 * side, z - 0.5 * side);
      cells_[index(z, y, x)] = 100 / (1 + distance);
    });
    next_ = cells_;
  }

  std::vector<double>& cells() { return cells_; }

  /// `columns` planes of cells from `x` on, without the ghost cells around them.
  sp::Datatype slab(int x, int columns) const {
    return sp::subarray({side + 2, side + 2, width_ + 2}, {side, side, columns}, {1, 1, x},
                        sp::Order::c, sp::float64);
  }

  void wrap_by_hand() {
    for (int z = 1; z <= side; ++z) {
      for (int y = 1; y <= side; ++y) {
        cells_[index(z, y, 0)] = cells_[index(z, y, width_)];
        cells_[index(z, y, width_ + 1)] = cells_[index(z, y, 1)];
      }
    }
  }

  void diffuse() {
    each_cell([&](int z, int y, int x) {
      const double around = at(z - 1, y, x) + at(z + 1, y, x) + at(z, y - 1, x) + at(z, y + 1, x) +
                            at(z, y, x - 1) + at(z, y, x + 1);
      next_[index(z, y, x)] = (2 * at(z, y, x) + around) / 8;
    });
    cells_.swap(next_);
  }

  int differences(const Grid& other) const {
    int count = 0;
    each_cell([&](int z, int y, int x) { count += at(z, y, x) != other.at(z, y, x) ? 1 : 0; });
    return count;
  }

 private:
  int index(int z, int y, int x) const { return (z * (side + 2) + y) * (width_ + 2) + x; }
  double at(int z, int y, int x) const { return cells_[index(z, y, x)]; }

  template <class Visit>
  void each_cell(const Visit& visit) const {
    for (int z = 1; z <= side; ++z) {
      for (int y = 1; y <= side; ++y) {
        for (int x = 1; x <= width_; ++x) visit(z, y, x);
      }
    }
  }

  int width_;
  std::vector<double> cells_;
  std::vector<double> next_;
};

void simulate(Grid& grid, int rank) {
  // Both faces go to the same neighbour, so a tag says which way each one travels.
  enum Way : std::uint8_t { east, west };
  const int neighbour = 1 - rank;
  sp::mpi::Exchange exchange(
      {{grid.slab(side, 1), neighbour, east}, {grid.slab(1, 1), neighbour, west}},
      {{grid.slab(0, 1), neighbour, east}, {grid.slab(side + 1, 1), neighbour, west}},
      MPI_COMM_WORLD);
  for (int step = 0; step < steps; ++step) {
    exchange.start(grid.cells());
    exchange.wait();
    grid.diffuse();
  }
}

/// Gives rank 0 the whole grid. Here MPI moves the cells, with datatypes that stridepack exports.
void gather(Grid& part, Grid& whole, int rank) {
  const sp::mpi::Type owned = sp::mpi::export_type(part.slab(1, side));
  const sp::mpi::Type place =
      sp::mpi::export_type(sp::resized(0, side * sizeof(double), whole.slab(1, side)));
  MPI_Gather(part.cells().data(), 1, owned.get(), rank == 0 ? whole.cells().data() : nullptr, 1,
             place.get(), 0, MPI_COMM_WORLD);
}

bool matches_one_process(const Grid& result) {
  Grid reference(ranks * side, 0);
  for (int step = 0; step < steps; ++step) {
    reference.wrap_by_hand();
    reference.diffuse();
  }
  const int wrong = result.differences(reference);
  fmt::print("{} steps on {} x {} x {} cells and {} ranks: ", steps, ranks * side, side, side,
             ranks);
  if (wrong == 0) fmt::print("every cell equals the one-process run's\n");
  if (wrong != 0) fmt::print("{} cells DIFFER from the one-process run's\n", wrong);
  return wrong == 0;
}

/// Prints the median times of the two, which take turns so that drift affects both alike.
void race(const char* name, const std::array<std::function<void()>, 2>& jobs) {
  constexpr int rounds = 31;
  constexpr int calls = 20;
  std::array<std::array<double, rounds>, 2> microseconds{};
  for (int round = 0; round < rounds; ++round) {
    for (int job = 0; job < 2; ++job) {
      const double start = MPI_Wtime();
      for (int call = 0; call < calls; ++call) jobs[job]();
      microseconds[job][round] = (MPI_Wtime() - start) * 1e6 / calls;
    }
  }
  for (auto& times : microseconds) std::ranges::sort(times);
  const double ours = microseconds[0][rounds / 2];
  const double theirs = microseconds[1][rounds / 2];
  fmt::print("{:8}{:10.2f} us{:10.2f} us{:10.1f}x\n", name, ours, theirs, theirs / ours);
}

void compare_speed(Grid& grid) {
#ifdef OPEN_MPI
  constexpr const char* library = "Open MPI";
#else
  constexpr const char* library = "MPICH";
#endif
  const std::array sizes = {side + 2, side + 2, side + 2};
  const std::array subsizes = {side, side, 1};
  const std::array starts = {1, 1, 1};
  MPI_Datatype handle = MPI_DATATYPE_NULL;
  MPI_Type_create_subarray(3, sizes.data(), subsizes.data(), starts.data(), MPI_ORDER_C, MPI_DOUBLE,
                           &handle);
  MPI_Type_commit(&handle);
  const sp::mpi::Type owner(handle);
  const sp::Datatype face = sp::mpi::import_type(handle);

  std::vector<double>& cells = grid.cells();
  std::vector<double> packed(side * side);
  const auto bytes = static_cast<int>(face.size());
  const auto pack_by_mpi = [&] {
    int position = 0;
    MPI_Pack(cells.data(), 1, handle, packed.data(), bytes, &position, MPI_COMM_SELF);
  };
  const auto unpack_by_mpi = [&] {
    int position = 0;
    MPI_Unpack(packed.data(), bytes, &position, cells.data(), 1, handle, MPI_COMM_SELF);
  };
  fmt::print("\nOne face of {} bytes:\n{:>21}{:>13}{:>11}\n", bytes, "stridepack", library,
             "speed-up");
  race("pack", {[&] { sp::pack(face, cells, packed); }, pack_by_mpi});
  race("unpack", {[&] { sp::unpack(face, packed, cells); }, unpack_by_mpi});
}

bool run() {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != ranks) {
    if (rank == 0) fmt::print(stderr, "halo_exchange needs {} ranks, not {}\n", ranks, size);
    return false;
  }
  Grid part(side, rank * side);
  simulate(part, rank);
  Grid whole(ranks * side, 0);
  gather(part, whole, rank);
  if (rank != 0) return true;
  if (!matches_one_process(whole)) return false;
  compare_speed(part);
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const bool correct = run();
  MPI_Finalize();
  return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
