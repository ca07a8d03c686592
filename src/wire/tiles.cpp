#include "wire/tiles.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "base/arithmetic.hpp"
#include "tensor/cast_error.hpp"

namespace stridepack::wire {
namespace {

using detail::divide_up;
using std::int64_t;

/// The receiver's layout is unknown. Fortran's order is less likely than C's, so its runs count as
/// if they were this much longer.
constexpr int64_t fortran_run_weight = 32;

/// The elements of a tile that follow each other if the axes lie in this order, innermost first.
int64_t run_length(const Shape& shape, const Shape& tile, const std::vector<int>& axes) {
  int64_t elements = 1;
  for (const int axis : axes) {
    elements *= tile[axis];
    if (tile[axis] != shape[axis]) break;
  }
  return elements;
}

/// A long axis is cut where a cache line may end.
int64_t halved(int64_t length) {
  const int64_t unit = length > 256 ? 64 : length > 32 ? 8 : 1;
  return divide_up(length, 2 * unit) * unit;
}

/// Halves the axis that leaves the longest runs in the order that has the shortest.
Shape choose_tile(const Layout& source, int64_t max_elements, bool only_c_order) {
  const Shape& shape = source.shape();
  std::vector<int> fortran(shape.size());
  std::iota(fortran.begin(), fortran.end(), 0);
  const std::vector c(fortran.rbegin(), fortran.rend());
  std::vector own = c;
  std::ranges::sort(own, {}, [&](int axis) {
    const int64_t stride = source.strides_bits()[axis];
    return std::pair(stride == 0 || shape[axis] == 1 ? INT64_MAX : std::abs(stride), -axis);
  });
  const auto merit = [&](const Shape& tile) {
    const auto run = [&](const auto& axes) { return double(run_length(shape, tile, axes)); };
    return only_c_order ? run(c) : std::min({run(own), run(c), fortran_run_weight * run(fortran)});
  };

  Shape tile = shape;
  while (Layout(Dtype::bit, tile).elements() > max_elements) {
    Shape best;
    for (int axis = 0; axis < source.rank(); ++axis) {
      if (tile[axis] == 1) continue;
      Shape cut = tile;
      cut[axis] = halved(tile[axis]);
      if (best.empty() || merit(cut) > merit(best)) best = cut;
      if (only_c_order) break;
    }
    tile = best;
  }
  return tile;
}

/// The other lengths of an empty tensor may be any.
detail::Tiling tiling_of(const Description& description) {
  if (std::ranges::count(description.shape, 0) != 0) return {{0}, {1}};
  return {description.shape, description.tile};
}

}  // namespace

Description describe(const Layout& source, TileTransport transport, int64_t tile_bytes) {
  Description described{source.dtype(), source.shape(), source.shape(), {}};
  described.format.padded = source.format().padded;
  if (source.elements() == 0) {
    std::ranges::fill(described.tile, 1);
  } else if (transport != TileTransport::head) {
    // MPI can take such tiles where they lie.
    const bool slabs = transport == TileTransport::messages && source.contiguous();
    described.tile = choose_tile(source, tile_bytes * 8 / described.format.storage_bits(), slabs);
  }
  return described;
}

int64_t count_tiles(const Description& description) { return tiling_of(description).count(); }

TileCopier::TileCopier(const Description& description, Layout layout, detail::Direction direction,
                       Overflow overflow)
    : travelling_(description.format),
      tiling_(tiling_of(description)),
      layout_(std::move(layout)),
      direction_(direction),
      overflow_(overflow) {}

TileCopier::Tile TileCopier::tile(int64_t number, std::byte* origin) {
  const detail::Tile box = tiling_[number];
  const int64_t offset_bits = std::inner_product(
      box.starts.begin(), box.starts.end(), layout_.strides_bits().begin(), layout_.offset_bits());
  const std::pair key(box.kind, static_cast<int>(offset_bits & 7));
  auto kind = kinds_.find(key);
  if (kind == kinds_.end()) {
    const Shape lengths(box.lengths.begin(), box.lengths.end());
    const Layout packed(travelling_, lengths);
    const Layout part =
        Layout::in_bits(layout_.format(), lengths, layout_.strides_bits(), key.second);
    const bool packs = direction_ == detail::Direction::pack;
    const bool verbatim =
        part.format() == travelling_ && travelling_.storage_bits() >= 8 && part.contiguous();
    detail::CopyPlan plan(packs ? part : packed, packs ? packed : part, {overflow_});
    kind = kinds_.try_emplace(key, Kind{std::move(plan), packed.size_bytes(), verbatim}).first;
  }
  return {kind->second, number, detail::displaced(origin, offset_bits >> 3)};
}

void TileCopier::copy(const Tile& tile, std::byte* packed, detail::Scratch& scratch) const try {
  if (direction_ == detail::Direction::unpack) {
    return tile.kind.plan.run({packed, tile.memory}, scratch);
  }
  // Packed elements may leave spare bits there.
  if (travelling_.storage_bits() < 8) packed[tile.kind.bytes - 1] = {};
  tile.kind.plan.run({tile.memory, packed}, scratch);
} catch (const detail::CastError& error) {
  Shape index = error.index;
  std::ranges::transform(index, tiling_[tile.number].starts, index.begin(), std::plus());
  throw detail::CastError(error.value, std::move(index), error.dtype);
}

}  // namespace stridepack::wire
