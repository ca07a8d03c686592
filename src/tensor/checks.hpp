// What is asked of views before a copy writes anything.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

#include "base/arithmetic.hpp"
#include "compiler/strided_blocks.hpp"
#include "stridepack/view.hpp"
#include "stridepack/view_copy.hpp"

namespace stridepack::detail {

inline std::byte* byte_at(const View& view, std::int64_t offset) {
  return displaced(view.origin(), offset);
}

/// Throws `invalid_argument` unless the processor can reach the view. `role` names it.
void require_host(const View& view, std::string_view role);

/// Throws `mismatch`. `role` names the first.
void require_same_shape(const Shape& shape, const Shape& destination,
                        std::string_view role = "the source");

/// For a destination. Throws `overlap` if two of its elements share a bit, and `limit` if its axes
/// interleave so that this can't be told quickly.
void require_disjoint(const Layout& layout);

/// The same, and throws `invalid_argument` if the view is read-only.
void require_writable(const View& view);

/// What every copy asks of its options, its destination, and the dtype of its source.
void check_destination(Dtype from, const View& to, const CopyOptions& options);

/// Where the elements of a view lie.
struct Placed {
  Placed(const std::byte* at, const Layout& laid_out) : origin(at), layout(laid_out) {}
  Placed(const View& view) : Placed(view.origin(), view.layout()) {}

  /// Whether its bounds have a byte in common with a range of bytes that is not empty.
  [[nodiscard]] bool meets(const std::byte* low, const std::byte* high) const {
    return std::less()(low, displaced(origin, layout.high_byte())) &&
           std::less()(displaced(origin, layout.low_byte()), high) && layout.elements() != 0;
  }

  const std::byte* origin;
  const Layout& layout;
};

/// Whether the bounds of two views have a byte in common.
inline bool bounds_meet(const Placed& a, const Placed& b) {
  return a.meets(displaced(b.origin, b.layout.low_byte()),
                 displaced(b.origin, b.layout.high_byte())) &&
         b.layout.elements() != 0;
}

/// Looks for a byte that two views hold. With packed elements, only their bounds can rule it out.
Overlap find_shared(const Placed& a, const Placed& b, std::int64_t tries = StrideSearch::max_tries);

/// Whether each element of one view takes exactly the bits of that of the other, which has its
/// shape.
bool coincide(const View& a, const View& b);

}  // namespace stridepack::detail
