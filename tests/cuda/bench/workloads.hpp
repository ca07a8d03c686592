// What the benchmark moves.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "stridepack/stridepack.hpp"

namespace stridepack::support {

/// No side is larger.
inline constexpr std::int64_t buffer_bytes = std::int64_t{5} << 28;

struct ViewCopy {
  Layout from;
  Layout to;
};

/// The type's blocks are whole rows of elements, which the peers move by a list of rows.
struct Message {
  Datatype type;
  Dtype dtype;
  bool packs;
  std::int64_t row_elements = 1;
  std::int64_t count = 1;
};

struct Workload {
  std::string group;
  std::string name;
  std::variant<ViewCopy, Message> move;
  /// The calls are replayed from a graph, which leaves out the host's time.
  bool in_graph = false;
};

std::vector<Workload> workloads();

}  // namespace stridepack::support
