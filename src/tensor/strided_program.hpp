// One side of a copy as a program for the engine. Its axes are sorted and joined already, so the
// descriptors are written directly, with no datatype and no passes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "kernels/direction.hpp"
#include "tensor/axes.hpp"
#include "tensor/tiling.hpp"

namespace stridepack::detail {

/// A block of bytes in nested loops.
struct BlockLoops {
  struct Loop {
    std::int64_t trips;
    std::int64_t stride_bytes;
  };

  /// Of a side whose elements are whole bytes. With `lengths`, of a tile's axes from `first_axis`.
  BlockLoops(const Axes& axes, int side, const Lengths* lengths = nullptr, int first_axis = 0);

  /// Whether a program moves it faster than a table of its blocks. It does unless those are too few
  /// to repay binding kernels, or the innermost loops too short for a kernel.
  [[nodiscard]] bool repays_program(bool reused) const;

  std::int64_t block_bytes;
  std::int64_t blocks = 1;
  PerAxis<Loop> loops;  ///< Innermost first.
};

/// Its copies share the program and the kernels.
class StridedProgram {
 public:
  /// There is at least one loop. With `streams`, stores may bypass the cache.
  StridedProgram(const BlockLoops& nest, Direction direction, bool streams);

  [[nodiscard]] std::int64_t size_bytes() const;
  /// Of the outermost kernel, as `explain` gives it.
  [[nodiscard]] const char* kernel_name() const;

  /// `memory` is the first block.
  void move(std::byte* memory, std::byte* packed, int threads) const;
  /// The same on this thread. With `streams`, `finish_streaming` must follow.
  void move_unfinished(std::byte* memory, std::byte* packed) const;

 private:
  struct Bound;

  std::shared_ptr<const Bound> bound_;
};

}  // namespace stridepack::detail
