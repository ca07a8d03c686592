// What is asked of a gather or a scatter, beyond what every copy is asked.
#pragma once

#include <cstdint>

#include "kernels/copy/indices.hpp"
#include "stridepack/layout.hpp"
#include "tensor/axes.hpp"

namespace stridepack::detail {

/// Returns `indexed` with its axis counted from the start. Throws `invalid_argument` if there is no
/// such axis, and `mismatch` unless the other side has `count` positions along it.
Indexed check_indexed_shapes(const Layout& from, const Layout& to, Indexed indexed,
                             std::int64_t count);

/// Throws `out_of_bounds` for an index outside an axis of `length`, and `overlap` if one of the
/// destination is listed twice.
void check_indices(const Indices& indices, Indexed indexed, std::int64_t length);

}  // namespace stridepack::detail
