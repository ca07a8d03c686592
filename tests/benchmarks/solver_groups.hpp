// The groups of solver_bench.
#pragma once

#include <cstdlib>
#include <span>

namespace stridepack::benchmarks {

void add_halo_races();
void add_list_races();
void add_pencil_races();
void add_planner_races();

/// Takes the cache lines of some cells for writing, as a solver's update does, and changes nothing.
template <class Cell>
void rewrite(std::span<Cell> cells) {
  auto* const bytes = reinterpret_cast<volatile char*>(cells.data());
  for (std::size_t at = 0; at < cells.size_bytes(); at += 64) bytes[at] = char{bytes[at]};
}

/// What `make` returns, with no shared memory between the ranks.
auto through_mpi(const auto& make) {
  setenv("STRIDEPACK_MAX_SHARED_BYTES", "0", 1);
  auto plan = make();
  unsetenv("STRIDEPACK_MAX_SHARED_BYTES");
  return plan;
}

}  // namespace stridepack::benchmarks
