// The two sides of a tiled copy, and the steps that take values from one to the other.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/scratch.hpp"
#include "kernels/copy/strided.hpp"
#include "tensor/misfit.hpp"
#include "tensor/port.hpp"
#include "tensor/storage.hpp"
#include "tensor/tiled_copy.hpp"
#include "tensor/tiling.hpp"

namespace stridepack::detail {

/// One for each thread. Every buffer has room for the largest tile.
class TileSides {
 public:
  TileSides(const TiledCopy& job, const Tiling& cuts, bool large)
      : copy(job),
        tiling(cuts),
        from(job.axes, source_side, job.places[source_side], Direction::pack, false),
        to(job.axes, destination_side, job.places[destination_side], Direction::unpack, large) {}

  void enter(std::int64_t number) {
    tiling.locate(number, tile);
    from.enter(tile);
    to.enter(tile);
  }

  /// Allocates all that tiles of the entered kind may need.
  void reserve() {
    from.reserve();
    to.reserve();
    for (Scratch* scratch : {&loaded_, &converted_, &stored_}) {
      scratch->get(tiling.elements() * std::max(from.element_bytes(), to.element_bytes()));
    }
  }

  /// Returns the values of the elements that `move(buffer)` fetches.
  template <class Move>
  std::byte* load(std::int64_t count, const Move& move) {
    const std::int64_t capacity = tiling.elements() * from.element_bytes();
    std::byte* const values = loaded_.get(capacity);
    std::byte* const stored = stores_values(copy.from) ? values : stored_.get(capacity);
    move(stored);
    if (stored != values) decode(copy.from, values, stored, count * from.element_bytes());
    return values;
  }

  /// A buffer for values of the destination's dtype.
  std::byte* converted() { return converted_.get(tiling.elements() * to.element_bytes()); }

  template <class Move>
  void store(std::byte* values, std::int64_t count, const Move& move) {
    std::byte* stored = values;
    if (!stores_values(copy.to)) {
      stored = stored_.get(tiling.elements() * to.element_bytes());
      encode(copy.to, stored, values, count * to.element_bytes());
    }
    move(stored);
  }

  /// Casts or copies values. `first` is the number of the first within the tile.
  void convert(std::byte* out, const std::byte* in, std::int64_t count, std::int64_t first) const {
    if (!copy.caster) {
      copy_run_(out, in, count * to.element_bytes());
    } else if (const std::int64_t done = (*copy.caster)(out, in, count); done != count) {
      refuse(in + done * from.element_bytes(), first + done);
    }
  }

  [[noreturn]] void refuse(const std::byte* value, std::int64_t element) const {
    throw Misfit(value_text(copy.from.dtype, value),
                 copy.axes.index_of(tiling.position(tile, element)), copy.to.dtype);
  }

  const TiledCopy& copy;
  const Tiling& tiling;
  Port from;
  Port to;
  Tile tile;

 private:
  RunCopy copy_run_ = run_copy();
  Scratch loaded_;
  Scratch converted_;
  Scratch stored_;
};

}  // namespace stridepack::detail
