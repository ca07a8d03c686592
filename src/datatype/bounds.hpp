// The typemap formulas of the MPI standard, worked out without expanding the typemap.
#pragma once

#include <cstdint>
#include <optional>

#include "datatype/node.hpp"

namespace stridepack::detail {

/// Fills in the summary, lb and extent of a node from its shape. `markers`, if given, replace
/// those of its children. Throws `overflow` unless every bound and their differences fit.
void set_bounds(Node& node, const std::optional<Interval>& markers);

}  // namespace stridepack::detail
