// Which moves can fail on a value, for a caller that can't take back what it has written.
#pragma once

#include "kernels/direction.hpp"
#include "stridepack/datatype.hpp"
#include "stridepack/options.hpp"

namespace stridepack::detail {

/// False only where no move can end in a `value` error. The type has data, and the options suit it.
bool may_refuse_values(Direction direction, const Datatype& type, const Options& options);

}  // namespace stridepack::detail
