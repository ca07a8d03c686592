// Layouts to time. This folder needs nothing but MPI, so that it builds against any MPI library.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "types.hpp"

namespace stridepack::benchmarks {

struct HandLoops {
  std::function<void(const std::byte* memory, std::byte* packed)> pack;
  std::function<void(std::byte* memory, const std::byte* packed)> unpack;
};

/// One layout, said twice: as `count` items of an MPI datatype, and as an application's own loops.
struct Workload {
  std::string name;
  std::function<MPI_Datatype(Types&)> type;
  int count = 1;
  HandLoops by_hand;
  /// Whether packing changes the order of an array's axes, as interleaving does too.
  bool transpose = false;
};

/// The access patterns of well-known MPI applications and of tensor code.
std::vector<Workload> standard_workloads();

/// The same families in other sizes, widths, strides, field orders and spellings.
std::vector<Workload> varied_workloads();

/// The faces of grids of doubles, from 16 to 512 cells a side.
std::vector<Workload> grid_workloads();

/// Messages so short that a call is much of their time.
std::vector<Workload> tiny_workloads();

}  // namespace stridepack::benchmarks
