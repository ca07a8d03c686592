// Times what solvers do on two ranks, against careful code of their own.
#include "pair.hpp"
#include "solver_groups.hpp"
#include "stridepack/instruction_set.hpp"

int main(int argc, char** argv) {
  using namespace stridepack::benchmarks;
  return run_pair_races(argc, argv, [] {
    add_context("kernels", stridepack::instruction_set());
    add_halo_races();
    add_list_races();
    add_pencil_races();
    add_planner_races();
  });
}
