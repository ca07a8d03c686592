#include "transform/value_errors.hpp"

#include <algorithm>

#include "transform/encodings.hpp"
#include "transform/stream_cast.hpp"

namespace stridepack::detail {

bool may_refuse_values(Direction direction, const Datatype& type, const Options& options) {
  if (options.cast) return StreamCast(direction, type, options).may_refuse();
  return options.encoding == Encoding::external32 &&
         std::ranges::any_of(TypedPlan::of(type).basics(),
                             [&](Basic basic) { return external32_may_refuse(direction, basic); });
}

}  // namespace stridepack::detail
