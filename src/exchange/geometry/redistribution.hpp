// Planning a redistribution: from the views that ranks have and want to blocks.
#pragma once

#include "exchange/geometry/view_exchange.hpp"
#include "exchange/network.hpp"
#include "stridepack/api.h"

namespace stridepack::exchange {

/// Collective, with the arguments of `mpi::Redistribution`. Throws on all ranks or on none.
STRIDEPACK_API ViewPlan plan_redistribution(Network& network, const View& from,
                                            const Shape& from_origin, const View& to,
                                            const Shape& to_origin, Overflow overflow);

}  // namespace stridepack::exchange
