// A copy within one format whose blocks go straight from one side to the other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/direct_copy.hpp"
#include "tensor/axes.hpp"

namespace stridepack::detail {

/// The axes of two sides in whole bytes, as loops from the one over the bytes of a block outwards.
struct DirectLoops {
  explicit DirectLoops(const Axes& axes);

  /// Fills, and blocks for the string instruction.
  [[nodiscard]] bool beat_programs() const;
  /// Many short blocks that share cache lines are left to the vector kernels of tiles, unless
  /// memory sets the pace.
  [[nodiscard]] bool beat_tiles(bool large) const;

  std::vector<DirectCopy::Loop> loops;  ///< At least two.
  std::int64_t blocks = 1;
};

/// Whether to store past the cache, if the two sides are `large` and the source has so many bytes.
bool streams_blocks(std::int64_t block_bytes, std::int64_t source_bytes, bool large);

class DirectPass {
 public:
  DirectPass(DirectLoops nest, const Layout& from, const Layout& to, bool large);

  /// The addresses are those of the first elements.
  void run(const std::byte* from, std::byte* to, int threads) const;
  [[nodiscard]] std::string describe() const;

 private:
  std::int64_t block_bytes_;
  std::int64_t size_bytes_;
  DirectCopy copy_;
};

}  // namespace stridepack::detail
