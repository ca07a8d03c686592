// Times stridepack through its C++ API.
#include "groups.hpp"
#include "race.hpp"
#include "stridepack/instruction_set.hpp"

int main(int argc, char** argv) {
  using namespace stridepack::benchmarks;
  return run_races(argc, argv, [] {
    add_context("kernels", stridepack::instruction_set());
    add_move_races();
    add_long_list_races();
    add_stage_races();
    add_copy_races();
    add_file_races();
  });
}
