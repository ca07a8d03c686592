// The group "languages": one halo step from C++, C and Fortran, each of which is given its arrays.
#include <fmt/format.h>

#include <array>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "pair.hpp"
#include "stridepack/mpi.h"
#include "stridepack/mpi.hpp"

extern "C" {
void fortran_plan(int comm, int n, int fields, const double* cells);
void fortran_step(int n, int fields, double* cells);
void fortran_free();
}

namespace stridepack::benchmarks {
namespace {

void require_ok(stridepack_status status) {
  if (status != STRIDEPACK_OK) throw std::runtime_error(stridepack_last_error());
}

/// Of one or three cubes in Fortran's order, with `n` cells along each edge, ghosts included.
void race_languages(const PairRace& race, int n, int count) {
  MPI_Comm cart = MPI_COMM_NULL;
  const std::array ranks = {1, 1, 2};
  const std::array periodic = {1, 1, 1};
  MPI_Cart_create(MPI_COMM_WORLD, 3, ranks.data(), periodic.data(), 0, &cart);
  const Shape shape = {n, n, n};
  const Shape strides = {8, 8 * shape[0], 8 * shape[0] * n};
  const std::size_t volume = shape[0] * n * n;
  std::vector<double> cells(count * volume);

  std::vector<View> views;
  std::vector<stridepack_view*> handles(count);
  std::vector<stridepack_mpi_field> fields(count);
  for (int i = 0; i < count; ++i) {
    const std::span cube = std::span(cells).subspan(i * volume, volume);
    views.push_back(View::of(cube, shape, Order::fortran));
    require_ok(stridepack_view_create({cube.data(), cube.size_bytes(), 0, false}, "float64", 3,
                                      shape.data(), strides.data(), &handles[i]));
    fields[i].view = handles[i];
  }
  mpi::Halo halo(cart, {views.begin(), views.end()});
  stridepack_mpi_halo* c_halo = nullptr;
  require_ok(stridepack_mpi_halo_create(cart, count, fields.data(), 1, true, &c_halo));
  fortran_plan(MPI_Comm_c2f(cart), n, count, cells.data());

  const std::vector<Contestant> contestants = {
      {"cpp", [&] { halo.exchange(views); }},
      {"c", [&] { require_ok(stridepack_mpi_halo_exchange(c_halo, handles.data())); }},
      {"fortran", [&] { fortran_step(n, count, cells.data()); }}};
  std::vector<double> expected;
  for (const Contestant& contestant : contestants) {
    std::iota(cells.begin(), cells.end(), race.rank() / 2.0);
    contestant.repeat(1);
    if (expected.empty()) expected = cells;
    if (cells != expected) throw std::runtime_error(contestant.name + " gives other ghosts");
  }
  race.run(contestants);

  fortran_free();
  stridepack_mpi_halo_free(c_halo);
  for (stridepack_view* handle : handles) stridepack_view_free(handle);
  MPI_Comm_free(&cart);
}

void add_races() {
  for (const int n : {8, 16, 50, 128}) {
    for (const int count : {1, 3}) {
      add_pair_race(fmt::format("languages/halo/{}_of_{}^3", count, n),
                    [=](const PairRace& race) { race_languages(race, n + 2, count); });
    }
  }
}

}  // namespace
}  // namespace stridepack::benchmarks

int main(int argc, char** argv) {
  return stridepack::benchmarks::run_pair_races(argc, argv, stridepack::benchmarks::add_races);
}
