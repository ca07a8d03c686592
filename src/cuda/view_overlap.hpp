// Whether two views hold the same byte.
#pragma once

#include "stridepack/view.hpp"

namespace stridepack::detail::gpu {

/// Their elements are whole bytes. Throws `overlap` if they share a byte, and `limit` if they
/// interleave so that this can't be told quickly.
void require_no_shared_byte(const View& from, const View& to);

}  // namespace stridepack::detail::gpu
