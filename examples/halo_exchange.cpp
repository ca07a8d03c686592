// Heat spreads through a 3-D grid that MPI ranks share. The grid is cut across its
// fastest axis, so no two cells of a face are adjacent in memory. stridepack fills the ghosts.
#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <utility>
#include <vector>

#include "stridepack/mpi.hpp"
#include "stridepack/stridepack.hpp"

namespace sp = stridepack;

namespace {

constexpr int side = 64;     // The cells along z and y.
constexpr int length = 128;  // The cells along x, where space wraps around. The walls stay cold.
constexpr int steps = 100;

/// The cells from `first_x` to before `end_x`, inside one layer of ghosts.
class Grid {
 public:
  Grid(int first_x, int end_x)
      : width_(end_x - first_x), cells_((side + 2) * (side + 2) * (width_ + 2)) {
    each_cell([&](int z, int y, int x) {
      at(z, y, x) =
          100 / (1 + std::hypot(first_x + x - 0.9 * side, y - 0.4 * side, z - 0.5 * side));
    });
  }

  bool operator==(const Grid&) const = default;

  sp::View view() { return sp::View::of(cells_, {side + 2, side + 2, width_ + 2}); }
  sp::View inside() { return view().region({1, 1, 1}, {side, side, width_}); }

  void wrap_by_hand() {
    for (int z = 1; z <= side; ++z) {
      for (int y = 1; y <= side; ++y) {
        at(z, y, 0) = at(z, y, width_);
        at(z, y, width_ + 1) = at(z, y, 1);
      }
    }
  }

  void diffuse_into(Grid& next) {
    each_cell([&](int z, int y, int x) {
      const double around = at(z - 1, y, x) + at(z + 1, y, x) + at(z, y - 1, x) + at(z, y + 1, x) +
                            at(z, y, x - 1) + at(z, y, x + 1);
      next.at(z, y, x) = (2 * at(z, y, x) + around) / 8;
    });
  }

 private:
  double& at(int z, int y, int x) { return cells_[(z * (side + 2) + y) * (width_ + 2) + x]; }

  void each_cell(const auto& visit) const {
    for (int z = 1; z <= side; ++z) {
      for (int y = 1; y <= side; ++y) {
        for (int x = 1; x <= width_; ++x) visit(z, y, x);
      }
    }
  }

  int width_;
  std::vector<double> cells_;
};

void simulate(Grid& grid, const auto& fill_ghosts) {
  Grid next = grid;
  for (int step = 0; step < steps; ++step) {
    fill_ghosts();
    grid.diffuse_into(next);
    std::swap(grid, next);
  }
}

double median_microseconds(const auto& job) {
  std::array<double, 201> seconds{};
  for (double& elapsed : seconds) {
    const double start = MPI_Wtime();
    job();
    elapsed = MPI_Wtime() - start;
  }
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2] * 1e6;
}

/// The same exchange in plain MPI, with a datatype that stridepack exports.
void compare_speed(Grid& part, sp::mpi::Halo& halo, MPI_Comm cart, int rank) {
  const sp::View block = part.view();
  const sp::mpi::Type face = sp::mpi::export_type(part.inside().select(2, 0).layout().datatype());
  auto* const cells = reinterpret_cast<double*>(block.origin());
  const auto width = block.shape()[2] - 2;
  int left = 0;
  int right = 0;
  MPI_Cart_shift(cart, 2, 1, &left, &right);
  const double ours = median_microseconds([&] { halo.exchange(block); });
  const double theirs = median_microseconds([&] {
    MPI_Sendrecv(cells, 1, face.get(), left, 0, cells + width, 1, face.get(), right, 0, cart,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv(cells + width - 1, 1, face.get(), right, 0, cells - 1, 1, face.get(), left, 0,
                 cart, MPI_STATUS_IGNORE);
  });
  if (rank != 0) return;
  fmt::print("An exchange takes {:.1f} us, and {:.1f} us with MPI's datatypes: {:.1f}x\n", ours,
             theirs, theirs / ours);
}

bool run(MPI_Comm cart, int rank, int ranks) {
  const int first_x = length * rank / ranks;
  Grid part(first_x, length * (rank + 1) / ranks);
  sp::mpi::Halo halo(cart, {part.view()});
  simulate(part, [&] { halo.exchange(part.view()); });

  // Rank 0 gathers the whole grid, and the others want nothing.
  Grid whole(0, rank == 0 ? length : 0);
  sp::mpi::Redistribution(cart, part.inside(), {0, 0, first_x}, whole.inside(), {0, 0, 0}).run();
  Grid alone(0, rank == 0 ? length : 0);
  simulate(alone, [&] { alone.wrap_by_hand(); });
  whole.wrap_by_hand();
  alone.wrap_by_hand();
  if (rank == 0) {
    fmt::print("{} steps on {} x {} x {} cells and {} ranks: {} the one-process run's\n", steps,
               length, side, side, ranks,
               whole == alone ? "every cell equals" : "cells DIFFER from");
  }
  compare_speed(part, halo, cart, rank);
  return whole == alone;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const std::array grid = {1, 1, ranks};
  const std::array periodic = {0, 0, 1};
  MPI_Comm cart = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 3, grid.data(), periodic.data(), 0, &cart);
  const bool correct = run(cart, rank, ranks);
  MPI_Comm_free(&cart);
  MPI_Finalize();
  return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
