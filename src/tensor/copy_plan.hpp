// How to copy between two layouts, worked out once for any addresses.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "base/scratch.hpp"
#include "kernels/copy/strided.hpp"
#include "stridepack/layout.hpp"
#include "tensor/copy_spec.hpp"
#include "tensor/direct_pass.hpp"
#include "tensor/listed_pass.hpp"
#include "tensor/strided_program.hpp"
#include "tensor/tile_plan.hpp"

namespace stridepack::detail {

/// An immutable value, which refers to nothing of its maker's. Any number of threads may run it at
/// once, each with its own `Scratch`. It holds kernels of the instruction set then in use.
class CopyPlan {
 public:
  /// The shapes agree, `to` does not overlap itself, and the cast exists: see checks.hpp.
  CopyPlan(const Layout& from, const Layout& to, const CopySpec& spec = {});

  /// The destination shares no byte with the source, unless the plan is `in_place`. On one thread,
  /// it allocates only the first time that it is given a `scratch`, and before it writes. Throws
  /// `CastError`.
  void run(const CopyOperands& operands, Scratch& scratch, int threads = 1) const;

  /// For sides that may share bytes. Returns false, having done nothing, unless it is one block.
  [[nodiscard]] bool shift(const CopyOperands& operands) const;

  /// One line.
  [[nodiscard]] std::string describe() const;

 private:
  struct Nothing {};
  struct OneBlock {
    RunCopy copy;
    std::int64_t bytes;
    bool streams;
  };
  /// One side is a single block, which is the packed stream of the other side's program.
  struct OneProgram {
    StridedProgram program;
    Direction direction;
  };

  /// For two sides of one format in whole bytes. Returns false if they need tiles.
  bool plan_bytes(const Layout& from, const Layout& to, const Axes& axes, int leading_side,
                  bool large, bool reused);

  std::variant<Nothing, OneBlock, OneProgram, DirectPass, ListedPass, TilePlan> method_;
  // Of the first elements, unless the copy is tiled.
  std::int64_t from_offset_bytes_ = 0;
  std::int64_t to_offset_bytes_ = 0;
};

}  // namespace stridepack::detail
