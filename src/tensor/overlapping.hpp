// What a copy does when its destination overlaps what it reads.
#pragma once

#include "stridepack/view.hpp"
#include "stridepack/view_copy.hpp"
#include "tensor/checks.hpp"

namespace stridepack::detail {

/// False only if the two have no byte in common. Slices of one array are told apart quickly.
bool may_share(const Placed& a, const Placed& b);

/// The same values in memory of their own. What the view repeats is held once.
View snapshot(const View& view, const CopyOptions& options);

/// Makes a large copy within one format, from the end at which it needs no temporary, if there is
/// one. Returns false, having done nothing, for any other copy. The views are not empty.
bool shift_bytes(const View& from, const View& to);

}  // namespace stridepack::detail
