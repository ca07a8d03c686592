// The checks of each copy between views, and the choice of the way that it takes.
#include "stridepack/view_copy.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <vector>

#include "datatype/fail.hpp"
#include "kernels/cache.hpp"
#include "stridepack/convertor.hpp"
#include "stridepack/copy.hpp"
#include "tensor/axes.hpp"
#include "tensor/checks.hpp"
#include "tensor/shapes.hpp"
#include "tensor/storage.hpp"
#include "tensor/tiled_copy.hpp"

namespace stridepack {
namespace {

using namespace detail;
using std::int64_t;

/// Which elements take part, if not all.
struct Selection {
  const View* mask = nullptr;
  const Integers* indices = nullptr;
  int axis = -1;
  int listed_side = -1;
};

std::optional<Caster> check_copy(const View& from, const View& to, const CopyOptions& options) {
  if (options.threads < 1) {
    fail(ErrorCode::invalid_argument, "threads is not positive: {}", options.threads);
  }
  require_host(from, "the source");
  require_destination(to);
  if (from.dtype() == to.dtype()) return std::nullopt;
  return Caster(from.dtype(), to.dtype(), options.overflow);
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

/// Whether each element of one view takes exactly the bits of that of the other.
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

/// Whether a side is transposed, in narrow elements, from beyond the cache. The kernel would take
/// only a line or two of each row at a time, so tiles are faster, by up to 1.8 on a Zen 3.
bool is_far_transpose(const Axes& axes, int side, int64_t size_bytes) {
  constexpr int64_t min_size_bytes = int64_t{8} << 20;
  const int64_t element_bits = axes.element_bits[side];
  const auto is_long = [&](const Axis& axis) {
    return axis.length * element_bits >= 8 * cache_line_bytes;
  };
  const auto row = std::ranges::find(
      axes.axes, element_bits, [&](const Axis& axis) { return std::abs(axis.strides_bits[side]); });
  return size_bytes >= min_size_bytes && element_bits < 64 && row < axes.axes.end() - 1 &&
         is_long(*row) && is_long(axes.axes.back());
}

/// Moves whole bytes with one program if a side is a single block, which then is the packed stream,
/// and with two if the sides meet. Returns false, having done nothing, for any other copy.
bool copy_by_program(const View& from, const View& to, const Axes& axes, int threads) {
  const std::byte* const source = byte_at(from, axes.offsets_bits[source_side] / 8);
  std::byte* const destination = byte_at(to, axes.offsets_bits[destination_side] / 8);
  const int64_t size = to.layout().size_bytes();
  const Options options{.threads = threads};
  const auto suits = [&](int side) {
    return suits_program(axes.axes, side, axes.element_bits[side]) &&
           !is_far_transpose(axes, side, size);
  };
  if (bounds_meet(from, to)) {
    copy(axes.datatype(source_side), unchecked(source), axes.datatype(destination_side),
         unchecked(destination));
  } else if (axes.dense(source_side) && axes.dense(destination_side)) {
    pack(byte, size, unchecked(source), std::span(destination, size), options);
  } else if (axes.dense(destination_side) && suits(source_side)) {
    pack(axes.datatype(source_side), unchecked(source), std::span(destination, size), options);
  } else if (axes.dense(source_side) && suits(destination_side)) {
    unpack(axes.datatype(destination_side), std::span(source, size), unchecked(destination),
           options);
  } else {
    return false;
  }
  return true;
}

bool copy_stored_bytes(const View& from, const View& to, int threads) {
  for (const int leading_side : {destination_side, source_side}) {
    Axes axes(to.shape(), {&from.layout(), &to.layout()}, leading_side);
    if (axes.element_bits[source_side] < 8 && !axes.widen_to_bytes()) return false;
    if (copy_by_program(from, to, axes, threads)) return true;
  }
  return false;
}

/// The side in whose order tiles are held. A packed side is slow to reorder. Otherwise it is the
/// source, whose rows are then prefetched, unless its elements are narrower and so faster to
/// reorder.
int choose_leading_side(const Format& from, const Format& to, const Selection& selection) {
  if (selection.indices != nullptr && from.storage_bits() >= 8 && to.storage_bits() >= 8) {
    return selection.listed_side;
  }
  if (to.storage_bits() < 8) return destination_side;
  const bool source_leads = from.storage_bits() < 8 || from.storage_bits() >= to.storage_bits();
  return source_leads ? source_side : destination_side;
}

/// The sides are apart, or coincide.
void copy_in_tiles(const View& from, const View& to, const std::optional<Caster>& caster,
                   const Selection& selection, int threads) {
  Format from_format = from.layout().format();
  Format to_format = to.layout().format();
  const int leading_side = choose_leading_side(from_format, to_format, selection);
  const Shape& shape = selection.listed_side == destination_side ? from.shape() : to.shape();
  Axes axes =
      selection.mask != nullptr
          ? Axes(shape, {&from.layout(), &to.layout(), &selection.mask->layout()}, leading_side)
          : Axes(shape, {&from.layout(), &to.layout()}, leading_side, selection.axis);
  if (from_format == to_format) {
    // The stored bits are moved as they are.
    from_format = to_format = Format(to.dtype());
    if (selection.mask == nullptr && axes.element_bits[source_side] < 8) axes.widen_to_bytes();
  }

  TiledCopy tiled{axes,        {{{from.origin()}, {to.origin()}}},
                  from_format, to_format,
                  caster,      bounds_meet(from, to)};
  if (selection.mask != nullptr) tiled.places[mask_side].origin = selection.mask->origin();
  if (selection.indices != nullptr) {
    Place& listed = tiled.places[selection.listed_side];
    listed.indices = selection.indices;
    listed.listed_length =
        (selection.listed_side == source_side ? from : to).shape()[selection.axis];
  }
  run(tiled, threads);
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
  if (capacity < layout.size_bytes()) {
    fail(ErrorCode::out_of_bounds, "the packed buffer has {} bytes, but the stream has {}",
         capacity, layout.size_bytes());
  }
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
    copy_in_tiles(snapshot(from, options), to, caster, {}, options.threads);
  } else {
    copy_in_tiles(from, to, caster, {}, options.threads);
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
  copy_in_tiles(from, result, caster, selection, options.threads);
  if (meet) copy(result, to, options);
}

void scatter(const View& from, int axis, const Integers& indices, const View& to,
             const CopyOptions& options) {
  const Selection selection = select_listed(to, from, destination_side, axis, indices);
  const std::optional<Caster> caster = check_copy(from, to, options);
  if (from.elements() == 0) return;
  require_distinct(indices, to.shape()[selection.axis]);
  copy_in_tiles(bounds_meet(from, to) ? snapshot(from, options) : from, to, caster, selection,
                options.threads);
}

void copy_where(const View& from, const View& mask, const View& to, const CopyOptions& options) {
  require_same_shape(from.shape(), to.shape());
  require_same_shape(mask.shape(), to.shape(), "the mask");
  require_host(mask, "the mask");
  if (mask.dtype() != Dtype::bool_ && mask.dtype() != Dtype::bit) {
    fail(ErrorCode::invalid_argument, "the mask is of {}, not of bool or bit", name(mask.dtype()));
  }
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
  copy_in_tiles(safe(from), to, caster, {.mask = &flags}, options.threads);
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
