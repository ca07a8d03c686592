// Heat spreads over a plate whose edges are kept cold. Any number of ranks gives the same result.
//
//   mpirun -n 4 heat_c
#include <stdio.h>
#include <stridepack/mpi.h>

enum { rows = 61, columns = 47, steps = 200 };

static void check(stridepack_status status) {
  if (status == STRIDEPACK_OK) return;
  fprintf(stderr, "%s\n", stridepack_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

/// Of zeros, which `stridepack_mpi_free` frees.
static stridepack_view* new_matrix(int64_t height, int64_t width, double** cells) {
  stridepack_memory memory = {.size = sizeof(double) * height * width};
  stridepack_view* view = NULL;
  check(stridepack_mpi_allocate(memory.size, &memory.data));
  check(stridepack_view_create(memory, "float64", 2, (int64_t[]){height, width}, NULL, &view));
  *cells = memory.data;
  return view;
}

/// Gathers the cells inside the ghosts on rank 0, which prints a weighted sum of them.
static void report(const stridepack_view* block, const int64_t* first, const int64_t* own,
                   MPI_Comm cart, int rank) {
  double* plate = NULL;
  stridepack_view* whole = new_matrix(rank == 0 ? rows : 0, columns, &plate);
  stridepack_view* inner = NULL;
  stridepack_mpi_redistribution* gather = NULL;
  check(stridepack_view_region(block, (int64_t[]){1, 1}, own, &inner));
  check(stridepack_mpi_redistribution_create(cart, inner, first, whole, (int64_t[]){0, 0},
                                             STRIDEPACK_OVERFLOW_SATURATE, &gather));
  check(stridepack_mpi_redistribution_run(gather, NULL, NULL));
  if (rank == 0) {
    double moment = 0;
    for (int i = 0; i < rows * columns; ++i) moment += (i + 1) * plate[i];
    printf("moment %.17g\n", moment);
  }
  stridepack_mpi_redistribution_free(gather);
  stridepack_view_free(inner);
  stridepack_view_free(whole);
  stridepack_mpi_free(plate);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int size = 0;
  int rank = 0;
  int grid[2] = {0, 0};
  int place[2];
  MPI_Comm cart = MPI_COMM_NULL;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Dims_create(size, 2, grid);
  MPI_Cart_create(MPI_COMM_WORLD, 2, grid, (int[]){0, 0}, 0, &cart);
  MPI_Comm_rank(cart, &rank);
  MPI_Cart_coords(cart, rank, 2, place);

  const int64_t global[2] = {rows, columns};
  int64_t first[2];
  int64_t own[2];
  for (int d = 0; d < 2; ++d) {
    first[d] = global[d] * place[d] / grid[d];
    own[d] = global[d] * (place[d] + 1) / grid[d] - first[d];
  }
  const int64_t pitch = own[1] + 2;
  double* cells[2];
  stridepack_view* levels[2];
  for (int t = 0; t < 2; ++t) levels[t] = new_matrix(own[0] + 2, pitch, &cells[t]);
  for (int64_t i = 0; i < own[0]; ++i) {
    for (int64_t j = 0; j < own[1]; ++j) {
      cells[0][(i + 1) * pitch + j + 1] = (double)((first[0] + i) * (first[1] + j) % 7);
    }
  }

  stridepack_mpi_halo* halo = NULL;
  const stridepack_mpi_field field = {.view = levels[0]};
  check(stridepack_mpi_halo_create(cart, 1, &field, 1, false, &halo));
  for (int step = 0; step < steps; ++step) {
    check(stridepack_mpi_halo_exchange(halo, &levels[step % 2]));
    const double* u = cells[step % 2];
    double* next = cells[1 - step % 2];
    for (int64_t i = 1; i <= own[0]; ++i) {
      for (int64_t at = i * pitch + 1; at <= i * pitch + own[1]; ++at) {
        next[at] = (4 * u[at] + (u[at - 1] + u[at + 1]) + (u[at - pitch] + u[at + pitch])) / 8;
      }
    }
  }
  stridepack_mpi_halo_free(halo);

  report(levels[steps % 2], first, own, cart, rank);
  for (int t = 0; t < 2; ++t) {
    stridepack_view_free(levels[t]);
    stridepack_mpi_free(cells[t]);
  }
  MPI_Comm_free(&cart);
  MPI_Finalize();
}
