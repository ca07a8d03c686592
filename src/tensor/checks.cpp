#include "tensor/checks.hpp"

#include "base/fail.hpp"
#include "tensor/shapes.hpp"
#include "tensor/strides_text.hpp"
#include "transform/caster.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// In units of `unit_bits`, with the first element at `offset`. The layout is not empty.
StridedBlocks elements_of(const Layout& layout, int64_t offset, int unit_bits) {
  StridedBlocks elements(offset, layout.format().storage_bits() / unit_bits);
  for (int axis = 0; axis < layout.rank(); ++axis) {
    elements.repeat(layout.shape()[axis], layout.strides_bits()[axis] / unit_bits);
  }
  return elements;
}

}  // namespace

void require_host(const View& view, std::string_view role) {
  using enum Device::Kind;
  const Device::Kind kind = view.device().kind;
  if (kind == cpu || kind == cuda_pinned || kind == cuda_managed) return;
  fail(ErrorCode::invalid_argument, "{} is on {}, but this needs host memory", role,
       name(view.device()));
}

void require_same_shape(const Shape& shape, const Shape& destination, std::string_view role) {
  if (shape == destination) return;
  fail(ErrorCode::mismatch, "{} has the shape {}, but the destination has {}", role,
       shape_text(shape), shape_text(destination));
}

void require_disjoint(const Layout& layout) {
  if (layout.elements() == 0) return;
  if (layout.size_bytes() <= spanned_bytes(layout)) {
    const Overlap overlap = StrideSearch().within(elements_of(layout, 0, 1));
    if (overlap.ruled_out()) return;
    if (overlap.verdict == Overlap::Verdict::undecided) {
      fail(ErrorCode::limit, "the destination's axes interleave too much to rule out overlap");
    }
  }
  fail(ErrorCode::overlap,
       "the destination overlaps itself: it has {} in the shape {}, with strides of {}",
       name(layout.dtype()), shape_text(layout.shape()), strides_text(layout));
}

void require_writable(const View& view) {
  if (view.read_only()) fail(ErrorCode::invalid_argument, "the destination is read-only");
  require_disjoint(view.layout());
}

void check_destination(Dtype from, const View& to, const CopyOptions& options) {
  require_positive(options.threads, "threads");
  require_host(to, "the destination");
  require_writable(to);
  require_cast(from, to.dtype());
}

Overlap find_shared(const Placed& a, const Placed& b, int64_t tries) {
  if (!bounds_meet(a, b)) return {};
  if (a.layout.format().storage_bits() < 8 || b.layout.format().storage_bits() < 8) {
    return {Overlap::Verdict::undecided};
  }
  const auto first_byte = [](const Placed& view) {
    return displaced(view.origin, view.layout.offset_bits() / 8);
  };
  return StrideSearch(tries).between(elements_of(a.layout, 0, 8),
                                     elements_of(b.layout, first_byte(b) - first_byte(a), 8));
}

bool coincide(const View& a, const View& b) {
  const Layout& first = a.layout();
  const Layout& second = b.layout();
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape()[axis] > 1 && first.strides_bits()[axis] != second.strides_bits()[axis]) {
      return false;
    }
  }
  return first.format().storage_bits() == second.format().storage_bits() &&
         byte_at(a, first.offset_bits() >> 3) == byte_at(b, second.offset_bits() >> 3) &&
         (first.offset_bits() & 7) == (second.offset_bits() & 7);
}

}  // namespace stridepack::detail
