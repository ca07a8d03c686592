#include "tensor/tiled_copy.hpp"

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/cache.hpp"
#include "base/threads.hpp"
#include "kernels/copy/strided.hpp"
#include "tensor/storage.hpp"
#include "tensor/tile_mask.hpp"
#include "tensor/tile_sides.hpp"
#include "tensor/tiling.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// Rows this long are read and written where they lie. Shorter ones are collected by a program.
constexpr int64_t min_direct_row_bytes = 256;

/// The run may lie past the memory. In line, since GCC 12 drops a call that only prefetches.
[[gnu::always_inline]] inline void prefetch_run(const std::byte* base, int64_t offset,
                                                int64_t bytes) {
  for (int64_t at = offset; at <= offset + bytes; at += cache_line_bytes) {
    __builtin_prefetch(displaced(base, at));
  }
}

/// Rows of equal length, in memory or one after another in a buffer.
struct Rows {
  const Port* port = nullptr;
  std::span<const int64_t> offsets = {};
  std::byte* buffer = nullptr;
  int64_t bytes = 0;

  std::byte* operator[](int64_t row) const {
    return port != nullptr ? port->at(offsets[row]) : buffer + row * bytes;
  }
};

bool is_direct(const Port& port, const Format& format) {
  return !port.packed() && stores_values(format) &&
         (port.outer_axes() == 0 ||
          port.row_elements() * port.element_bytes() >= min_direct_row_bytes);
}

/// What one thread needs. Each tile goes from the source, through a cast, to the destination. A
/// side whose rows are short, or not stored as values, has a stop in a buffer.
class TileWorker {
 public:
  TileWorker(const TiledCopy& copy, const Tiling& tiling, int64_t moved_bytes)
      : far_(moved_bytes >= prefetch_bytes),
        // Lines that have just been read are not streamed.
        large_(moved_bytes >= streaming_bytes() && !copy.in_place),
        sides_(copy, tiling, large_) {
    if (copy.axes.element_bits[mask_side] != 0) mask_.emplace(sides_);
    if (!copy.overwrites_input) return;
    for (const int64_t number : tiling.samples()) {
      sides_.enter(number);
      sides_.reserve();
      if (mask_) mask_->reserve();
    }
  }
  TileWorker(const TileWorker&) = delete;
  TileWorker& operator=(const TileWorker&) = delete;
  ~TileWorker() {
    if (large_) finish_streaming();
  }

  void copy_tiles(int64_t first, int64_t last) {
    for (int64_t number = first; number < last; ++number) {
      sides_.enter(number);
      copy_tile(sides_.copy, sides_.from, sides_.to, sides_.tile.elements);
    }
  }

 private:
  void copy_tile(const TiledCopy& copy, Port& from, Port& to, int64_t elements) {
    const bool reads_direct = !copy.in_place && is_direct(from, copy.from);
    const bool writes_direct = is_direct(to, copy.to);
    const auto store = [&](std::byte* values) {
      sides_.store(values, elements, [&](auto in) { to.move_tile(in); });
    };
    if (mask_ && mask_->copy_selected(reads_direct && writes_direct)) return;
    if (!copy.caster && !copy.in_place) {
      // A side that is one row can be the other's buffer.
      if (!reads_direct && writes_direct && to.outer_axes() == 0 && stores_values(copy.from)) {
        from.move_tile(to.at(to.offsets(0)[0]));
        return;
      }
      if (!writes_direct && reads_direct && from.outer_axes() == 0) {
        store(from.at(from.offsets(0)[0]));
        return;
      }
    }

    const int outer_axes =
        std::max(reads_direct ? from.outer_axes() : 0, writes_direct ? to.outer_axes() : 0);
    const int64_t row_elements = std::min(reads_direct ? from.row_elements() : elements,
                                          writes_direct ? to.row_elements() : elements);
    Rows source{.bytes = row_elements * from.element_bytes()};
    Rows destination{.bytes = row_elements * to.element_bytes()};
    if (reads_direct) {
      source = {&from, from.offsets(outer_axes), nullptr, source.bytes};
    } else {
      source.buffer = sides_.load(elements, [&](auto out) { from.move_tile(out); });
    }
    if (writes_direct) {
      destination = {&to, to.offsets(outer_axes), nullptr, destination.bytes};
      convert_rows(destination, source, row_elements);
      return;
    }
    destination.buffer = source.buffer;
    if (copy.caster || reads_direct) {
      destination.buffer = sides_.converted();
      convert_rows(destination, source, row_elements);
    }
    store(destination.buffer);
  }

  void convert_rows(const Rows& to, const Rows& from, int64_t row_elements) {
    const int64_t rows = sides_.tile.elements / row_elements;
    const bool casts = sides_.copy.caster.has_value();
    if (rows == 1 && casts) {
      // One stream is fastest left to the cast's own prefetching, and without a relay.
      sides_.convert(to[0], from[0], row_elements, 0);
      return;
    }
    const bool streams = large_ && to.port != nullptr;
    std::byte* const relay = streams && casts ? sides_.converted() : nullptr;
    const int64_t from_bytes = sides_.from.element_bytes();
    const int64_t to_bytes = sides_.to.element_bytes();
    // In short pieces, the waits for loads and for stores overlap.
    const int64_t piece =
        far_ ? streamed_piece_bytes / std::max(from_bytes, to_bytes) : row_elements;
    // The hardware does not prefetch from one row into the next, and pauses during stores.
    const int64_t rows_ahead = rows == 1 ? 0 : prefetch_ahead_bytes / from.bytes + 1;
    const int64_t bytes_ahead = rows == 1 ? 2 * prefetch_ahead_bytes : 0;

    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t done = 0; done < row_elements; done += piece) {
        const int64_t count = std::min(piece, row_elements - done);
        if (far_ && from.port != nullptr && row + rows_ahead < rows) {
          prefetch_run(from[row + rows_ahead], done * from_bytes + bytes_ahead, count * from_bytes);
        }
        std::byte* const out = to[row] + done * to_bytes;
        const std::byte* const in = from[row] + done * from_bytes;
        if (!streams || relay != nullptr) {
          sides_.convert(streams ? relay : out, in, count, row * row_elements + done);
        }
        if (streams) streaming_copy_(out, relay != nullptr ? relay : in, count * to_bytes);
      }
    }
  }

  bool far_;
  bool large_;
  RunCopy streaming_copy_ = streaming_run_copy();
  TileSides sides_;
  std::optional<TileMask> mask_;
};

}  // namespace

void run(const TiledCopy& copy, int threads) {
  const bool scatters = copy.places[destination_side].indices != nullptr;
  const Tiling tiling(copy.axes, scatters ? destination_side : source_side,
                      copy.places[destination_side].origin);
  int64_t elements = 1;
  for (const Axis& axis : copy.axes.axes) elements *= axis.length;
  const int64_t read_bytes = elements * copy.axes.element_bits[source_side] / 8;
  const int64_t written_bytes = elements * copy.axes.element_bits[destination_side] / 8;

  const int shares = useful_threads(threads, std::max(read_bytes, written_bytes));
  if (shares == 1) {
    TileWorker(copy, tiling, read_bytes + written_bytes).copy_tiles(0, tiling.count());
    return;
  }
  std::vector<std::unique_ptr<TileWorker>> workers(shares);
  for (auto& worker : workers) {
    worker = std::make_unique<TileWorker>(copy, tiling, read_bytes + written_bytes);
  }
  std::atomic<std::size_t> taken = 0;
  parallel_for(shares, 0, tiling.count(), 1, [&](int64_t first, int64_t last) {
    // It has to end on the thread whose stores it finishes.
    const std::unique_ptr<TileWorker> worker = std::move(workers[taken++]);
    worker->copy_tiles(first, last);
  });
}

}  // namespace stridepack::detail
