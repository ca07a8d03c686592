// The typemap formulas of the MPI standard, worked out without expanding the typemap.
#pragma once

#include <cstdint>
#include <optional>

#include "datatype/node.hpp"

namespace stridepack::detail {

/// Fills in the summary, lb and extent of a node from its shape. `markers`, if given, replace
/// those of its children. Throws `overflow` unless every bound and their differences fit.
void set_bounds(Node& node, const std::optional<Interval>& markers);

/// The summary of `count` copies, `stride_bytes` apart. Throws `overflow`.
Summary repeated(Summary summary, std::int64_t count, std::int64_t stride_bytes);

}  // namespace stridepack::detail
