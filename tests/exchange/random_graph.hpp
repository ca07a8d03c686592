// Random exchanges of doubles, with their results worked out from lists of indices.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "stridepack/datatype.hpp"
#include "support/random.hpp"

namespace stridepack::support {

/// Every rank makes the whole graph from the same seed.
class RandomGraph {
 public:
  /// One end of an edge, both as a datatype and as indices into the array.
  struct End {
    int rank = 0;
    int array = 0;
    std::int64_t offset_bytes = 0;
    Datatype type;
    std::int64_t count = 1;
    std::vector<std::int64_t> indices;
  };
  struct Edge {
    int tag = 0;
    End from;
    End to;
  };

  /// Edges are short and long, one-way and two-way, and also from a rank to itself. What they read
  /// may repeat. In some graphs it shares elements with what they write.
  RandomGraph(std::uint64_t seed, int ranks, int arrays);

  [[nodiscard]] const std::vector<Edge>& edges() const { return edges_; }
  /// Of each array.
  [[nodiscard]] std::int64_t length() const { return length_; }

  /// What an array holds before a step. Sums of these depend on their order.
  void fill(std::span<double> values, int step, int rank, int array) const;
  /// What it holds afterwards.
  [[nodiscard]] std::vector<double> after(int step, int rank, int array, bool accumulates) const;

 private:
  std::vector<Edge> edges_;
  std::int64_t length_ = 1;
};

}  // namespace stridepack::support
