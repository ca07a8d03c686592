// Transposes a square matrix of floats whose rows are dealt out to the ranks in equal bands, as a
// distributed FFT does: with a Redistribution, and with MPI_Alltoallw, which the preload library
// speeds up.
//
// usage: transpose [SIDE]
#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "stridepack/mpi.hpp"

namespace sp = stridepack;

namespace {

constexpr int rounds = 41;
/// Every cell then has a value of its own that a float holds exactly.
constexpr int max_side = 4096;

/// Zero unless `text` is a number.
int parse(const char* text) {
  int number = 0;
  const char* end = text + std::strlen(text);
  return std::from_chars(text, end, number).ptr == end ? number : 0;
}

/// A square of `band` cells a side, in a band of the matrix, taken row by row or column by column.
MPI_Datatype square(int band, int side, bool by_columns) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  if (by_columns) {
    MPI_Datatype column = MPI_DATATYPE_NULL;
    MPI_Type_vector(band, 1, side, MPI_FLOAT, &column);
    MPI_Type_create_hvector(band, 1, sizeof(float), column, &type);
    MPI_Type_free(&column);
  } else {
    MPI_Type_vector(band, band, side, MPI_FLOAT, &type);
  }
  MPI_Type_commit(&type);
  return type;
}

/// Prints the median time on the slowest rank. Returns whether every cell is right, on all ranks.
bool report(const char* name, int rank, std::vector<float>& result,
            const std::vector<float>& expected, const auto& transpose) {
  std::vector<double> seconds;
  int right = 1;
  for (int round = 0; round < rounds; ++round) {
    std::ranges::fill(result, -1.0F);
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    transpose();
    seconds.push_back(MPI_Wtime() - start);
    if (result != expected) right = 0;
  }
  MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, seconds.data(), rounds, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  std::ranges::sort(seconds);
  if (rank == 0) {
    fmt::print("{:>14}: {:.3f} ms a transpose, and the result is {}\n", name,
               seconds[rounds / 2] * 1e3, right != 0 ? "right" : "WRONG");
  }
  return right != 0;
}

bool transpose(int side, int rank, int ranks) {
  const int band = side / ranks;
  const auto cell = [side](int y, int x) { return static_cast<float>(y * side + x); };
  std::vector<float> matrix;
  std::vector<float> expected;
  for (int row = rank * band; row < (rank + 1) * band; ++row) {
    for (int column = 0; column < side; ++column) {
      matrix.push_back(cell(row, column));
      expected.push_back(cell(column, row));
    }
  }
  std::vector<float> result(matrix.size());

  // The rank has a band of rows, and wants a band of columns, each of them contiguous.
  const sp::View rows = sp::View::of(matrix, {band, side});
  const sp::View columns = sp::View::of(result, {band, side}).transpose();
  sp::mpi::Redistribution plan(MPI_COMM_WORLD, rows, {rank * band, 0}, columns, {0, rank * band});
  const bool right = report("Redistribution", rank, result, expected, [&] { plan.run(); });

  const std::vector counts(ranks, 1);
  std::vector<int> displacements(ranks);
  for (int peer = 0; peer < ranks; ++peer) displacements[peer] = peer * band * int{sizeof(float)};
  std::vector sent(ranks, square(band, side, true));
  std::vector received(ranks, square(band, side, false));
  const bool also_right = report("MPI_Alltoallw", rank, result, expected, [&] {
    MPI_Alltoallw(matrix.data(), counts.data(), displacements.data(), sent.data(), result.data(),
                  counts.data(), displacements.data(), received.data(), MPI_COMM_WORLD);
  });
  MPI_Type_free(sent.data());
  MPI_Type_free(received.data());
  return right && also_right;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int side = argc > 1 ? parse(argv[1]) : 1000 / ranks * ranks;
  const bool usable = argc <= 2 && side > 0 && side <= max_side && side % ranks == 0;
  if (!usable && rank == 0) {
    fmt::print(stderr, "usage: transpose [SIDE], a multiple of the {} ranks up to {}\n", ranks,
               max_side);
  }
  const bool right = usable && transpose(side, rank, ranks);
  MPI_Finalize();
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
