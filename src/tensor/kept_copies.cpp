#include "tensor/kept_copies.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <tuple>
#include <utility>

#include "base/arithmetic.hpp"
#include "kernels/target.hpp"
#include "tensor/checks.hpp"
#include "tensor/index_checks.hpp"
#include "tensor/overlapping.hpp"
#include "tensor/shapes.hpp"
#include "transform/caster.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;
using std::uint64_t;

/// A larger copy can afford to look for an order that needs no buffer.
constexpr int64_t max_detour_bytes = 128 << 10;
/// By then, the runs have taken about as long as a better plan will.
constexpr int64_t runs_until_reused = 8;
constexpr int64_t max_kept_index_bytes = 64 << 10;

uint64_t mixed(uint64_t hash, const BareLayout& bare) {
  hash = std::rotl(hash, 7) + static_cast<uint64_t>(bare.format.dtype);
  for (int axis = 0; axis < bare.rank; ++axis) {
    const auto [length, stride] = bare.axes[axis];
    hash = std::rotl(hash, 11) + (std::rotl(static_cast<uint64_t>(length), 29) ^ stride);
  }
  return hash;
}

}  // namespace

Layout BareLayout::layout() const {
  Shape shape(rank);
  Shape strides(rank);
  for (int axis = 0; axis < rank; ++axis) {
    shape[axis] = axes[axis].length;
    strides[axis] = checked_multiply(axes[axis].stride, stride_bits);
  }
  return Layout::in_bits(format, std::move(shape), std::move(strides));
}

bool BareLayout::operator==(const BareLayout& other) const {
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
  bare.format = layout.format();
  bare.stride_bits = 1;
  origin = byte_at(view, layout.offset_bits() >> 3);
  read_only = view.read_only();
  return layout.offset_bits() % 8 == 0 &&
         bare.set_axes(view.rank(), layout.shape().data(), layout.strides_bits().data());
}

KeptCopy::KeptCopy(const CopyRequest& request)
    : request_(request), from_(request.from.bare.layout()), to_(request.to.bare.layout()) {
  if (request_.indexed.side >= 0) {
    indexed_ = check_indexed_shapes(from_, to_, request_.indexed, request_.indices.count);
  } else {
    require_same_shape(from_.shape(), to_.shape());
  }
  if (request_.masked) {
    mask_ = request_.mask.bare.layout().broadcast(to_.shape());
    require_mask_dtype(mask_->dtype());
  }
  require_disjoint(to_);
  require_cast(from_.dtype(), to_.dtype());
  const int64_t moved = (indexed_.side == destination_side ? from_ : to_).elements();
  size_bytes_ = moved / 8 * std::max(from_.format().storage_bits(), to_.format().storage_bits());
  make_plan(false);
}

void KeptCopy::make_plan(bool reused) {
  plan_.emplace(
      from_, to_,
      CopySpec{.overflow = request_.overflow,
               .mask = mask_ ? &*mask_ : nullptr,
               .indexed = indexed_,
               .line_offset_bytes = -bytes_to_boundary(request_.to.origin, cache_line_bytes),
               .reused = reused});
}

bool KeptCopy::serves(const CopyRequest& request) const {
  const CopyRequest& own = request_;
  // A larger plan is made anew for a destination that lies otherwise in its cache lines.
  const bool aligned =
      size_bytes_ < prefetch_bytes || bytes_to_boundary(own.to.origin, cache_line_bytes) ==
                                          bytes_to_boundary(request.to.origin, cache_line_bytes);
  return own.from.bare == request.from.bare && own.to.bare == request.to.bare &&
         own.masked == request.masked && (!own.masked || own.mask.bare == request.mask.bare) &&
         own.indexed.side == request.indexed.side && own.indexed.axis == request.indexed.axis &&
         own.indices.count == request.indices.count && own.overflow == request.overflow && aligned;
}

bool KeptCopy::may_overlap(const CopyRequest& request) {
  const Placed written(request.to.origin, to_);
  const auto* const listed = static_cast<const std::byte*>(request.indices.data);
  if ((mask_ && may_share({request.mask.origin, *mask_}, written)) ||
      (indexed_.side >= 0 && written.meets(listed, listed + request.indices.size_bytes()))) {
    return true;
  }
  const Placed read(request.from.origin, from_);
  if (!bounds_meet(read, written)) return false;
  const std::uintptr_t distance = read.origin - written.origin;
  if (apart_[0] == distance || apart_[1] == distance) return false;
  if (may_share(read, written)) return true;
  apart_ = {distance, apart_[0]};
  return false;
}

bool KeptCopy::run(const CopyRequest& request, int threads) {
  const auto& [from, to, mask] = std::tie(request.from, request.to, request.mask);
  if (to.read_only || to_.high_byte() > to.room_bytes || from_.high_byte() > from.room_bytes ||
      (mask_ && mask_->high_byte() > mask.room_bytes)) {
    return false;
  }
  const CopyOperands operands{from.origin, to.origin, mask.origin, request.indices};
  // Planning again may have run out of memory.
  if (++runs_ == runs_until_reused || !plan_) make_plan(true);
  if (bounds_meet({from.origin, from_}, {to.origin, to_}) && plan_->shift(operands)) return true;
  if (may_overlap(request)) return !mask_ && indexed_.side < 0 && run_overlapping(operands);
  if (indexed_.side >= 0) check_indices_once(request.indices);
  Scratch scratch;
  plan_->run(operands, scratch, threads);
  return true;
}

bool KeptCopy::run_overlapping(const CopyOperands& operands) {
  if (size_bytes_ > max_detour_bytes || to_.format().storage_bits() < 8) return false;
  if (detour_ == nullptr) {
    const Shape& strides = to_.strides_bits();
    const bool turned = to_.rank() > 1 && std::abs(strides.front()) < std::abs(strides.back());
    const Layout held(to_.format(), to_.shape(), turned ? Order::fortran : Order::c);
    detour_ = std::make_unique<Detour>(Detour{{from_, held, {request_.overflow}}, {held, to_}});
  }
  Scratch buffer;
  Scratch scratch;
  std::byte* const held = buffer.get(to_.size_bytes());
  detour_->there.run({operands.from, held}, scratch);
  detour_->back.run({held, operands.to}, scratch);
  return true;
}

/// Looking for a repeated index takes longer than a scatter of numbers, and a list is often used
/// again.
void KeptCopy::check_indices_once(const Indices& indices) {
  const bool scatters = indexed_.side == destination_side;
  const auto* const bytes = static_cast<const std::byte*>(indices.data);
  const int64_t size = indices.size_bytes();
  const bool keeps = scatters && size != 0 && size <= max_kept_index_bytes;
  if (keeps && std::ssize(distinct_) == size && std::memcmp(distinct_.data(), bytes, size) == 0)
    return;
  check_indices(indices, indexed_, (scatters ? to_ : from_).shape()[indexed_.axis]);
  if (keeps) distinct_.assign(bytes, bytes + size);
}

KeptCopy* kept_copy(const CopyRequest& request) {
  constexpr int set_bits = 6;
  // Static objects are destroyed after those of the main thread, and may still copy.
  static constinit thread_local bool gone = false;
  struct Kept {
    ~Kept() { gone = true; }

    int64_t target = chosen_target();
    /// In each pair, the first was used last.
    std::array<std::array<std::unique_ptr<KeptCopy>, 2>, 1 << set_bits> sets;
  };
  if (gone) return nullptr;
  static thread_local Kept kept;
  if (const int64_t target = chosen_target(); std::exchange(kept.target, target) != target) {
    kept.sets = {};
  }

  uint64_t hash = mixed(mixed(request.indexed.side, request.from.bare), request.to.bare);
  if (request.masked) hash = mixed(hash, request.mask.bare);
  auto& [first, second] = kept.sets[(hash ^ hash >> 32) * 0x9e3779b97f4a7c15 >> (64 - set_bits)];
  if (first != nullptr && first->serves(request)) return first.get();
  if (second == nullptr || !second->serves(request)) second = std::make_unique<KeptCopy>(request);
  std::swap(first, second);
  return first.get();
}

bool copy_by_kept_plan(const CopyRequest& request, int threads) {
  KeptCopy* const kept = kept_copy(request);
  return kept != nullptr && kept->run(request, threads);
}

}  // namespace stridepack::detail
