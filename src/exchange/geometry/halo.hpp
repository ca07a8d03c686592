// Planning a halo: from fields on a grid of ranks to blocks.
#pragma once

#include <vector>

#include "exchange/geometry/view_exchange.hpp"
#include "exchange/network.hpp"
#include "stridepack/api.h"
#include "stridepack/field.hpp"

namespace stridepack::exchange {

/// One dimension of a Cartesian communicator, whose ranks are in row-major order.
struct Dimension {
  int ranks;
  bool periodic;
};

/// Collective. `grid` is the same on all ranks, and has a place for each. Throws on all or on none.
STRIDEPACK_API ViewPlan plan_halo(Network& network, const std::vector<Dimension>& grid,
                                  const std::vector<stridepack::Field>& fields,
                                  const HaloOptions& options);

}  // namespace stridepack::exchange
