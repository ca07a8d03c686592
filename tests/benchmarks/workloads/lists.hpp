// Irregular index lists. The same arguments always give the same list.
#pragma once

#include <algorithm>
#include <random>

#include "types.hpp"

namespace stridepack::benchmarks {

/// `count` of the indices below `limit`, each as likely as any other.
inline Indices ascending_indices(int count, int limit) {
  std::mt19937 random(limit);
  Indices chosen;
  chosen.reserve(count);
  for (int index = 0; count > 0; ++index) {
    if (std::uniform_int_distribution(1, limit - index)(random) > count) continue;
    chosen.push_back(index);
    --count;
  }
  return chosen;
}

inline Indices shuffled_indices(int count, int limit) {
  Indices chosen = ascending_indices(count, limit);
  std::shuffle(chosen.begin(), chosen.end(), std::mt19937(count));
  return chosen;
}

struct Blocks {
  Indices lengths;
  Indices starts;
};

/// Ascending blocks, whose lengths and gaps run from 1 to `longest`.
inline Blocks ragged_blocks(int count, int longest) {
  std::mt19937 random(count);
  std::uniform_int_distribution draw(1, longest);
  Blocks blocks;
  for (int start = 0; count > 0; --count) {
    blocks.starts.push_back(start);
    blocks.lengths.push_back(draw(random));
    start += blocks.lengths.back() + draw(random);
  }
  return blocks;
}

}  // namespace stridepack::benchmarks
