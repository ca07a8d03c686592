#include "tensor/tiled_copy.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "convertor/scratch.hpp"
#include "convertor/shares.hpp"
#include "kernels/cache.hpp"
#include "kernels/strided.hpp"
#include "tensor/misfit.hpp"
#include "tensor/storage.hpp"
#include "tensor/tiling.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// Rows this long are read and written where they lie. Shorter ones are collected by a program.
constexpr int64_t min_direct_row_bytes = 256;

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

/// What one thread needs. Each tile goes from the source, through a cast, to the destination. A
/// side whose rows are short, or not stored as values, has a stop in a buffer.
class TileWorker {
 public:
  TileWorker(const TiledCopy& copy, const Tiling& tiling, bool large)
      : copy_(copy),
        tiling_(tiling),
        large_(large),
        from_(copy.axes, source_side, copy.places[source_side], Direction::pack, false),
        to_(copy.axes, destination_side, copy.places[destination_side], Direction::unpack, large) {
    if (copy.axes.element_bits[mask_side] != 0) {
      mask_.emplace(copy.axes, mask_side, copy.places[mask_side], Direction::pack, false);
    }
  }
  TileWorker(const TileWorker&) = delete;
  TileWorker& operator=(const TileWorker&) = delete;
  ~TileWorker() {
    if (large_) finish_streaming();
  }

  void copy_tile(int64_t number) {
    tiling_.locate(number, tile_);
    from_.enter(tile_);
    to_.enter(tile_);
    if (mask_ && copy_selected()) return;

    const bool reads_direct = !copy_.in_place && is_direct(from_, copy_.from);
    const bool writes_direct = is_direct(to_, copy_.to);
    if (!copy_.caster && !copy_.in_place) {
      // A side that is one row can be the other's buffer.
      if (!reads_direct && writes_direct && to_.outer_axes() == 0 && stores_values(copy_.from)) {
        from_.move_tile(to_.at(to_.offsets(0)[0]));
        return;
      }
      if (!writes_direct && reads_direct && from_.outer_axes() == 0) {
        store(from_.at(from_.offsets(0)[0]), tile_.elements, [&](auto in) { to_.move_tile(in); });
        return;
      }
    }

    const int outer_axes =
        std::max(reads_direct ? from_.outer_axes() : 0, writes_direct ? to_.outer_axes() : 0);
    const int64_t row_elements = std::min(reads_direct ? from_.row_elements() : tile_.elements,
                                          writes_direct ? to_.row_elements() : tile_.elements);
    Rows source{.bytes = row_elements * from_.element_bytes()};
    Rows destination{.bytes = row_elements * to_.element_bytes()};
    if (reads_direct) {
      source = {&from_, from_.offsets(outer_axes), nullptr, source.bytes};
    } else {
      source.buffer = load(tile_.elements, [&](auto out) { from_.move_tile(out); });
    }
    if (writes_direct) {
      destination = {&to_, to_.offsets(outer_axes), nullptr, destination.bytes};
      convert_rows(destination, source, row_elements);
      return;
    }
    destination.buffer = source.buffer;
    if (copy_.caster || reads_direct) {
      destination.buffer = converted_.get(tiling_.elements() * to_.element_bytes());
      convert_rows(destination, source, row_elements);
    }
    store(destination.buffer, tile_.elements, [&](auto in) { to_.move_tile(in); });
  }

 private:
  [[nodiscard]] static bool is_direct(const Port& port, const Format& format) {
    return !port.packed() && stores_values(format) &&
           (port.outer_axes() == 0 ||
            port.row_elements() * port.element_bytes() >= min_direct_row_bytes);
  }

  /// Returns the values of the elements that `move(buffer)` fetches.
  template <class Move>
  std::byte* load(int64_t count, const Move& move) {
    const int64_t capacity = tiling_.elements() * from_.element_bytes();
    std::byte* const values = loaded_.get(capacity);
    std::byte* const stored = stores_values(copy_.from) ? values : stored_.get(capacity);
    move(stored);
    if (stored != values) decode(copy_.from, values, stored, count * from_.element_bytes());
    return values;
  }

  template <class Move>
  void store(std::byte* values, int64_t count, const Move& move) {
    std::byte* stored = values;
    if (!stores_values(copy_.to)) {
      stored = stored_.get(tiling_.elements() * to_.element_bytes());
      encode(copy_.to, stored, values, count * to_.element_bytes());
    }
    move(stored);
  }

  void convert_rows(const Rows& to, const Rows& from, int64_t row_elements) {
    const int64_t rows = tile_.elements / row_elements;
    const bool streams = large_ && to.port != nullptr;
    const RunCopy copy_row = streams ? streaming_copy_ : cached_copy_;
    std::byte* const relay = streams && copy_.caster ? converted_.get(to.bytes) : nullptr;
    // The hardware does not prefetch from one row into the next.
    const int64_t ahead = prefetch_ahead_bytes / from.bytes + 1;
    for (int64_t row = 0; row < rows; ++row) {
      if (from.port != nullptr && row + ahead < rows) {
        const std::byte* const coming = from[row + ahead];
        const int64_t bytes = std::min(from.bytes, prefetch_ahead_bytes);
        for (int64_t at = 0; at <= bytes; at += cache_line_bytes) __builtin_prefetch(coming + at);
      }
      if (!copy_.caster) {
        copy_row(to[row], from[row], to.bytes);
        continue;
      }
      const int64_t done =
          (*copy_.caster)(relay != nullptr ? relay : to[row], from[row], row_elements);
      if (done != row_elements) {
        refuse(from[row] + done * from_.element_bytes(), row * row_elements + done);
      }
      if (relay != nullptr) copy_row(to[row], relay, to.bytes);
    }
  }

  /// Returns false, having done nothing, if the mask selects all of the tile.
  bool copy_selected() {
    mask_->enter(tile_);
    std::byte* const flags = flags_.get(tiling_.elements());
    mask_->move_tile(flags);
    const std::span all(flags, tile_.elements);
    const int64_t count = tile_.elements - std::count(all.begin(), all.end(), std::byte{0});
    if (count == 0 || count == tile_.elements) return count == 0;

    const int rank = static_cast<int>(copy_.axes.axes.size());
    const std::span<int64_t> reads = from_.offsets(rank);
    const std::span<int64_t> writes = to_.offsets(rank);
    for (std::size_t i = 0, kept = 0; i < all.size(); kept += all[i++] != std::byte{0} ? 1 : 0) {
      reads[kept] = reads[i];
      writes[kept] = writes[i];
    }
    std::byte* values =
        load(count, [&](auto out) { from_.move_elements(reads.first(count), out); });
    if (copy_.caster) {
      std::byte* const cast = converted_.get(tiling_.elements() * to_.element_bytes());
      const int64_t done = (*copy_.caster)(cast, values, count);
      if (done != count) {
        int64_t element = -1;
        for (int64_t seen = 0; seen <= done;) seen += all[++element] != std::byte{0} ? 1 : 0;
        refuse(values + done * from_.element_bytes(), element);
      }
      values = cast;
    }
    store(values, count, [&](auto in) { to_.move_elements(writes.first(count), in); });
    return true;
  }

  [[noreturn]] void refuse(const std::byte* value, int64_t element) const {
    throw Misfit(value_text(copy_.from.dtype, value),
                 copy_.axes.index_of(tiling_.position(tile_, element)), copy_.to.dtype);
  }

  const TiledCopy& copy_;
  const Tiling& tiling_;
  bool large_;
  RunCopy cached_copy_ = run_copy();
  RunCopy streaming_copy_ = streaming_run_copy();
  Port from_;
  Port to_;
  std::optional<Port> mask_;
  Tile tile_;
  Scratch loaded_;
  Scratch converted_;
  Scratch stored_;
  Scratch flags_;
};

}  // namespace

void run(const TiledCopy& copy, int threads) {
  const bool scatters = copy.places[destination_side].indices != nullptr;
  const Tiling tiling(copy.axes, scatters ? destination_side : source_side);
  int64_t elements = 1;
  for (const Axis& axis : copy.axes.axes) elements *= axis.length;
  const int64_t read_bytes = elements * copy.axes.element_bits[source_side] / 8;
  const int64_t written_bytes = elements * copy.axes.element_bits[destination_side] / 8;
  // Lines that have just been read are not streamed.
  const bool large = !copy.in_place && (read_bytes + written_bytes) / 2 >= streaming_bytes;

  const auto copy_tiles = [&](int64_t first, int64_t last) {
    TileWorker worker(copy, tiling, large);
    for (int64_t number = first; number < last; ++number) worker.copy_tile(number);
  };
  const int shares = useful_threads(threads, std::max(read_bytes, written_bytes));
  if (shares == 1) {
    copy_tiles(0, tiling.count());
  } else {
    in_shares(shares, 0, tiling.count(), 1, copy_tiles);
  }
}

}  // namespace stridepack::detail
