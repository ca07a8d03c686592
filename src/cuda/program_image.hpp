// A program as it is uploaded for a `ProgramMap`.
#pragma once

#include <cstddef>
#include <vector>

#include "compiler/compiler.hpp"
#include "cuda/program_map.hpp"

namespace stridepack::detail::gpu {

/// The widest word that divides every distance in memory, and every position, at which a block
/// starts or ends.
uint32_t widest_word(const Program& program);

struct ProgramImage {
  std::vector<std::byte> bytes;  ///< The nodes, and then the tables.
  std::size_t node_bytes = 0;
};

/// Offsets count from the first packed byte. `word_bytes` is the program's widest word.
template <class Index>
ProgramImage program_image(const Program& program, uint32_t word_bytes);

}  // namespace stridepack::detail::gpu
