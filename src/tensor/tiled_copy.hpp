// Running a copy that was planned as tiles.
#pragma once

#include "base/scratch.hpp"
#include "tensor/copy_spec.hpp"
#include "tensor/tile_plan.hpp"

namespace stridepack::detail {

/// As `CopyPlan::run`.
void copy_tiles(const TilePlan& plan, const CopyOperands& operands, Scratch& scratch, int threads);

}  // namespace stridepack::detail
