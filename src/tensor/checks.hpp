// What is asked of views before a copy writes anything.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/arithmetic.hpp"
#include "compiler/strided_blocks.hpp"
#include "stridepack/view.hpp"

namespace stridepack::detail {

inline std::byte* byte_at(const View& view, std::int64_t offset) {
  return displaced(view.origin(), offset);
}

/// Throws `invalid_argument` unless the processor can reach the view. `role` names it.
void require_host(const View& view, std::string_view role);

/// Throws `mismatch`. `role` names the first.
void require_same_shape(const Shape& shape, const Shape& destination,
                        std::string_view role = "the source");

/// Throws `invalid_argument` if the view is read-only, `overlap` if two of its elements share a
/// bit, and `limit` if its axes interleave so that this can't be told quickly.
void require_writable(const View& view);

/// Both `require_host` and `require_writable`.
void require_destination(const View& view);

/// Whether the bounds of two views have a byte in common.
bool bounds_meet(const View& a, const View& b);

/// Looks for a byte that two views hold. Their elements are whole bytes.
Overlap find_shared(const View& a, const View& b);

/// Whether each element of one view takes exactly the bits of that of the other, which has its
/// shape.
bool coincide(const View& a, const View& b);

}  // namespace stridepack::detail
