// The checks of each copy between views, and what it does when its sides meet.
#include "stridepack/view_copy.hpp"

#include <algorithm>
#include <vector>

#include "base/fail.hpp"
#include "engine/prepare.hpp"
#include "tensor/axes.hpp"
#include "tensor/checks.hpp"
#include "tensor/lowering.hpp"
#include "tensor/shapes.hpp"

namespace stridepack {
namespace {

using namespace detail;
using std::int64_t;

std::optional<Caster> check_copy(const View& from, const View& to, const CopyOptions& options) {
  require_positive(options.threads, "threads");
  require_host(from, "the source");
  require_destination(to);
  if (from.dtype() == to.dtype()) return std::nullopt;
  return Caster(from.dtype(), to.dtype(), options.overflow.value_or(Overflow::saturate));
}

/// The same values in memory of their own. What the view repeats is held once.
View snapshot(const View& view, const CopyOptions& options) {
  Shape once = view.shape();
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.layout().strides_bits()[axis] == 0) once[axis] = 1;
  }
  const View held = View::allocate(view.layout().format(), once);
  copy(view.region(Shape(once.size(), 0), once), held, options);
  return held.broadcast(view.shape());
}

/// Checks the shapes of a gather or a scatter, and each index.
Selection select_listed(const View& listed, const View& other, int listed_side, int axis,
                        const Integers& indices) {
  axis = resolve_axis(axis, listed.rank());
  Shape shape = listed.shape();
  shape[axis] = indices.size();
  if (shape != other.shape()) {
    fail(ErrorCode::mismatch, "{} indices along axis {} of the shape {} give {}, but the {} has {}",
         indices.size(), axis, shape_text(listed.shape()), shape_text(shape),
         listed_side == source_side ? "destination" : "source", shape_text(other.shape()));
  }
  const int64_t length = listed.shape()[axis];
  for (int64_t i = 0, count = indices.size(); i < count; ++i)
    resolve_index(indices[i], axis, length);
  return {.indices = &indices, .axis = axis, .listed_side = listed_side};
}

void require_distinct(const Integers& indices, int64_t length) {
  const int64_t count = indices.size();
  const auto position = [&](int64_t i) { return resolve_index(indices[i], 0, length); };
  const auto refuse = [](int64_t twice) {
    fail(ErrorCode::overlap, "the destination overlaps itself: index {} is listed twice", twice);
  };
  // Whichever takes less memory.
  if (length / 64 <= count) {
    std::vector<bool> seen(length);
    for (int64_t i = 0; i < count; ++i) {
      if (seen[position(i)]) refuse(position(i));
      seen[position(i)] = true;
    }
    return;
  }
  std::vector<int64_t> sorted(count);
  for (int64_t i = 0; i < count; ++i) sorted[i] = position(i);
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) refuse(*twice);
}

Layout stream_layout(const View& view, std::optional<Dtype> dtype, int64_t capacity) {
  Layout layout(dtype.value_or(view.dtype()), view.shape());
  require_capacity(capacity, layout.size_bytes());
  return layout;
}

}  // namespace

void copy(const View& from, const View& to, const CopyOptions& options) {
  require_same_shape(from.shape(), to.shape());
  const std::optional<Caster> caster = check_copy(from, to, options);
  if (to.elements() == 0) return;
  const bool meet = bounds_meet(from, to);
  const bool in_place = meet && coincide(from, to);
  if (from.layout().format() == to.layout().format() &&
      (in_place || copy_stored_bytes(from, to, options.threads))) {
    return;
  }
  if (meet && !in_place) {
    copy_in_tiles(snapshot(from, options), to, caster, {}, options.threads, true);
  } else {
    copy_in_tiles(from, to, caster, {}, options.threads, in_place);
  }
}

void gather(const View& from, int axis, const Integers& indices, const View& to,
            const CopyOptions& options) {
  const Selection selection = select_listed(from, to, source_side, axis, indices);
  const std::optional<Caster> caster = check_copy(from, to, options);
  if (to.elements() == 0) return;
  // The source may be far larger than what is taken from it, so it is the result that is held.
  const bool meet = bounds_meet(from, to);
  const View result = meet ? View::allocate(to.layout().format(), to.shape()) : to;
  copy_in_tiles(from, result, caster, selection, options.threads, false);
  if (meet && !copy_stored_bytes(result, to, options.threads)) {
    copy_in_tiles(result, to, std::nullopt, {}, options.threads, true);
  }
}

void scatter(const View& from, int axis, const Integers& indices, const View& to,
             const CopyOptions& options) {
  const Selection selection = select_listed(to, from, destination_side, axis, indices);
  const std::optional<Caster> caster = check_copy(from, to, options);
  require_distinct(indices, to.shape()[selection.axis]);
  if (from.elements() == 0) return;
  const bool meet = bounds_meet(from, to);
  copy_in_tiles(meet ? snapshot(from, options) : from, to, caster, selection, options.threads,
                meet);
}

void copy_where(const View& from, const View& mask, const View& to, const CopyOptions& options) {
  require_same_shape(from.shape(), to.shape());
  require_same_shape(mask.shape(), to.shape(), "the mask");
  require_host(mask, "the mask");
  require_mask_dtype(mask.dtype());
  const std::optional<Caster> caster = check_copy(from, to, options);
  if (to.elements() == 0) return;
  const auto safe = [&](const View& view) {
    return bounds_meet(view, to) && !coincide(view, to) ? snapshot(view, options) : view;
  };
  View flags = safe(mask);
  if (flags.layout().format().padded) {
    // Only the lowest bit of each byte counts.
    const Layout& bytes = flags.layout();
    flags =
        View(unchecked(flags.origin()),
             Layout::in_bits(Dtype::bit, bytes.shape(), bytes.strides_bits(), bytes.offset_bits()),
             {}, flags.owner());
  }
  copy_in_tiles(safe(from), to, caster, {.mask = &flags}, options.threads,
                bounds_meet(from, to) || bounds_meet(mask, to));
}

int64_t pack(const View& from, Bytes packed, std::optional<Dtype> dtype,
             const CopyOptions& options) {
  const View stream(Memory(packed, 0), stream_layout(from, dtype, packed.size()));
  copy(from, stream, options);
  const int64_t size = stream.layout().size_bytes();
  if (const int64_t used_bits = stream.elements() * bits(stream.dtype()) % 8; used_bits != 0) {
    packed.data()[size - 1] &= ~(std::byte{0xff} << used_bits);
  }
  return size;
}

int64_t unpack(ConstBytes packed, const View& to, std::optional<Dtype> dtype,
               const CopyOptions& options) {
  const View stream(ConstMemory(packed, 0), stream_layout(to, dtype, packed.size()));
  copy(stream, to, options);
  return stream.layout().size_bytes();
}

}  // namespace stridepack
