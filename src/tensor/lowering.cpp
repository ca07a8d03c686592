#include "tensor/lowering.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "base/cache.hpp"
#include "stridepack/convertor.hpp"
#include "stridepack/copy.hpp"
#include "tensor/axes.hpp"
#include "tensor/checks.hpp"
#include "tensor/tiled_copy.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// Whether a side is transposed from beyond the cache, so that a program would take only a line or
/// two of each of its rows at a time. Tiles are then faster, by up to 1.8 on a Zen 3. The program's
/// kernels do better with few channels, and with blocks of 8 to 32 bytes.
bool is_far_transpose(const Axes& axes, int side, int64_t size_bytes) {
  constexpr int64_t min_size_bytes = int64_t{8} << 20;
  constexpr int64_t line_bits = 8 * cache_line_bytes;
  std::span<const Axis> outer = axes.axes;
  int64_t block_bits = axes.element_bits[side];
  if (outer.back().strides_bits[side] == block_bits) {
    block_bits *= outer.back().length;
    outer = outer.first(outer.size() - 1);
  }
  if (size_bytes < min_size_bytes || (block_bits >= 64 && block_bits < line_bits) ||
      block_bits > 4 * line_bits) {
    return false;
  }
  const auto is_long = [&](const Axis& axis) { return axis.length * block_bits >= line_bits; };
  const auto row = std::ranges::find(
      outer, block_bits, [&](const Axis& axis) { return std::abs(axis.strides_bits[side]); });
  return outer.end() - row > 1 && is_long(*row) && is_long(outer.back());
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

}  // namespace

bool copy_stored_bytes(const View& from, const View& to, int threads) {
  for (const int leading_side : {destination_side, source_side}) {
    Axes axes(to.shape(), {&from.layout(), &to.layout()}, leading_side);
    if (axes.element_bits[source_side] < 8 && !axes.widen_to_bytes()) return false;
    if (copy_by_program(from, to, axes, threads)) return true;
  }
  return false;
}

void copy_in_tiles(const View& from, const View& to, const std::optional<Caster>& caster,
                   const Selection& selection, int threads, bool overwrites_input) {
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

  TiledCopy tiled{axes,
                  {{{from.origin()}, {to.origin()}}},
                  from_format,
                  to_format,
                  caster,
                  bounds_meet(from, to),
                  overwrites_input};
  if (selection.mask != nullptr) tiled.places[mask_side].origin = selection.mask->origin();
  if (selection.indices != nullptr) {
    Place& listed = tiled.places[selection.listed_side];
    listed.indices = selection.indices;
    listed.listed_length =
        (selection.listed_side == source_side ? from : to).shape()[selection.axis];
  }
  run(tiled, threads);
}

}  // namespace stridepack::detail
