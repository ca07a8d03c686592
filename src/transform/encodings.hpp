// The rules that turn native elements into encoded ones, and back.
#pragma once

#include "kernels/direction.hpp"
#include "stridepack/options.hpp"
#include "transform/elementwise.hpp"

namespace stridepack::detail {

/// Packing encodes, and unpacking decodes. `encoding` is not `native`. Throws `invalid_argument` if
/// the stream holds a type that the encoding lacks.
Rules encoding_rules(Encoding encoding, Direction direction, const TypedPlan& plan);

/// False only where the rule for `basic` is sure to take every value.
bool external32_may_refuse(Direction direction, Basic basic);

}  // namespace stridepack::detail
