#include "tensor/kept_copies.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/arithmetic.hpp"
#include "tensor/checks.hpp"
#include "tensor/index_checks.hpp"
#include "tensor/overlapping.hpp"
#include "tensor/shapes.hpp"
#include "transform/caster.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;
using std::uint64_t;

uint64_t mixed(uint64_t hash, const Outline& outline) {
  hash = std::rotl(hash, 7) + static_cast<uint64_t>(outline.format.dtype);
  for (int axis = 0; axis < outline.rank; ++axis) {
    const auto [length, stride] = outline.axes[axis];
    hash = std::rotl(hash, 11) + (std::rotl(static_cast<uint64_t>(length), 29) ^ stride);
  }
  return hash;
}

}  // namespace

Layout Outline::layout() const {
  Shape shape(rank);
  Shape strides(rank);
  for (int axis = 0; axis < rank; ++axis) {
    shape[axis] = axes[axis].length;
    strides[axis] = checked_multiply(axes[axis].stride, stride_bits);
  }
  return Layout::in_bits(format, std::move(shape), std::move(strides));
}

bool Outline::operator==(const Outline& other) const {
  if (format != other.format || stride_bits != other.stride_bits || rank != other.rank)
    return false;
  int64_t differences = 0;
  for (int i = 0; i < rank; ++i) {
    differences |=
        (axes[i].length ^ other.axes[i].length) | (axes[i].stride ^ other.axes[i].stride);
  }
  return differences == 0;
}

bool BorrowedView::borrow(const View& view) {
  const Layout& layout = view.layout();
  outline.format = layout.format();
  outline.stride_bits = 1;
  origin = byte_at(view, layout.offset_bits() >> 3);
  read_only = view.read_only();
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (!outline.add_axis(layout.shape()[axis], layout.strides_bits()[axis])) return false;
  }
  return layout.offset_bits() % 8 == 0;
}

KeptCopy::KeptCopy(const CopyRequest& request)
    : request_(request),
      from_(request.from.outline.layout()),
      to_(request.to.outline.layout()),
      plan_(from_, to_, checked_spec()) {
  const int64_t moved = (indexed_.side == destination_side ? from_ : to_).elements();
  size_bytes_ = moved / 8 * std::max(from_.format().storage_bits(), to_.format().storage_bits());
}

CopySpec KeptCopy::checked_spec() {
  if (request_.indexed.side >= 0) {
    indexed_ = check_indexed_shapes(from_, to_, request_.indexed, request_.indices.count);
  } else {
    require_same_shape(from_.shape(), to_.shape());
  }
  if (request_.masked) {
    mask_ = request_.mask.outline.layout().broadcast(to_.shape());
    require_mask_dtype(mask_->dtype());
  }
  require_disjoint(to_);
  require_cast(from_.dtype(), to_.dtype());
  return {.overflow = request_.overflow,
          .mask = mask_ ? &*mask_ : nullptr,
          .indexed = indexed_,
          .line_offset_bytes = -bytes_to_boundary(request_.to.origin, cache_line_bytes)};
}

bool KeptCopy::serves(const CopyRequest& request) const {
  const CopyRequest& own = request_;
  // A larger plan is made anew for a destination that lies otherwise in its cache lines.
  const bool aligned =
      size_bytes_ < prefetch_bytes || bytes_to_boundary(own.to.origin, cache_line_bytes) ==
                                          bytes_to_boundary(request.to.origin, cache_line_bytes);
  return own.from.outline == request.from.outline && own.to.outline == request.to.outline &&
         own.masked == request.masked &&
         (!own.masked || own.mask.outline == request.mask.outline) &&
         own.indexed.side == request.indexed.side && own.indexed.axis == request.indexed.axis &&
         own.indices.count == request.indices.count && own.overflow == request.overflow && aligned;
}

bool KeptCopy::run(const CopyRequest& request, int threads) const {
  const BorrowedView& to = request.to;
  const Placed written(to.origin, to_);
  const auto may_read = [&](const BorrowedView& view, const Layout& layout) {
    const Placed read(view.origin, layout);
    return layout.high_byte() <= view.room_bytes &&
           !(bounds_meet(read, written) && may_share(read, written));
  };
  if (to.read_only || to_.high_byte() > to.room_bytes || !may_read(request.from, from_) ||
      (mask_ && !may_read(request.mask, *mask_))) {
    return false;
  }
  if (indexed_.side >= 0) {
    const auto* const listed = static_cast<const std::byte*>(request.indices.data);
    if (written.meets(listed, listed + request.indices.size_bytes())) return false;
    const Layout& whole = indexed_.side == source_side ? from_ : to_;
    check_indices(request.indices, indexed_, whole.shape()[indexed_.axis]);
  }
  Scratch scratch;
  plan_.run({request.from.origin, to.origin, request.mask.origin, request.indices}, scratch,
            threads);
  return true;
}

const KeptCopy& KeptCopies::find(const CopyRequest& request) {
  uint64_t hash = mixed(mixed(request.indexed.side, request.from.outline), request.to.outline);
  if (request.masked) hash = mixed(hash, request.mask.outline);
  auto& [first, second] = sets_[(hash ^ hash >> 32) * 0x9e3779b97f4a7c15 >> (64 - set_bits)];
  if (first != nullptr && first->serves(request)) return *first;
  if (second == nullptr || !second->serves(request)) second = std::make_unique<KeptCopy>(request);
  std::swap(first, second);
  return *first;
}

}  // namespace stridepack::detail
