#include "tensor/tiled_copy.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <memory>
#include <vector>

#include "convertor/scratch.hpp"
#include "convertor/shares.hpp"
#include "datatype/arithmetic.hpp"
#include "kernels/cache.hpp"
#include "kernels/flags.hpp"
#include "kernels/strided.hpp"
#include "tensor/misfit.hpp"
#include "tensor/storage.hpp"
#include "tensor/tiling.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// Rows this long are read and written where they lie. Shorter ones are collected by a program.
constexpr int64_t min_direct_row_bytes = 256;

/// Selected runs of this mean length are copied whole.
constexpr int64_t min_masked_run_elements = 16;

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

/// What one thread needs. Each tile goes from the source, through a cast, to the destination. A
/// side whose rows are short, or not stored as values, has a stop in a buffer.
class TileWorker {
 public:
  TileWorker(const TiledCopy& copy, const Tiling& tiling, int64_t moved_bytes)
      : copy_(copy),
        tiling_(tiling),
        far_(moved_bytes >= prefetch_bytes),
        // Lines that have just been read are not streamed.
        large_(moved_bytes >= streaming_bytes && !copy.in_place),
        from_(copy.axes, source_side, copy.places[source_side], Direction::pack, false),
        to_(copy.axes, destination_side, copy.places[destination_side], Direction::unpack, large_) {
    if (copy.axes.element_bits[mask_side] != 0) {
      mask_.emplace(copy.axes, mask_side, copy.places[mask_side], Direction::pack, false);
    }
  }
  TileWorker(const TileWorker&) = delete;
  TileWorker& operator=(const TileWorker&) = delete;
  ~TileWorker() {
    if (large_) finish_streaming();
  }

  /// Allocates all that tiles of the same kind as this one may need.
  void reserve(int64_t number) {
    enter(number);
    from_.reserve();
    to_.reserve();
    const int64_t bytes = tiling_.elements() * std::max(from_.element_bytes(), to_.element_bytes());
    for (Scratch* scratch : {&loaded_, &converted_, &stored_}) scratch->get(bytes);
    if (!mask_) return;
    mask_->enter(tile_);
    mask_->reserve();
    flags_.get(tiling_.elements());
    selected_.reserve(tiling_.elements());
  }

  void copy_tile(int64_t number) {
    enter(number);
    const bool reads_direct = !copy_.in_place && is_direct(from_, copy_.from);
    const bool writes_direct = is_direct(to_, copy_.to);
    if (mask_ && copy_selected(reads_direct && writes_direct)) return;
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
  void enter(int64_t number) {
    tiling_.locate(number, tile_);
    from_.enter(tile_);
    to_.enter(tile_);
  }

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
    if (rows == 1 && copy_.caster) {
      // One stream is fastest left to the cast's own prefetching, and without a relay.
      convert(to[0], from[0], row_elements, 0);
      return;
    }
    const bool streams = large_ && to.port != nullptr;
    std::byte* const relay = streams && copy_.caster ? converted_.get(to.bytes) : nullptr;
    const int64_t from_bytes = from_.element_bytes();
    const int64_t to_bytes = to_.element_bytes();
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
          convert(streams ? relay : out, in, count, row * row_elements + done);
        }
        if (streams) streaming_copy_(out, relay != nullptr ? relay : in, count * to_bytes);
      }
    }
  }

  /// Returns false, having done nothing, if the mask selects all of the tile.
  bool copy_selected(bool rows_are_direct) {
    mask_->enter(tile_);
    std::byte* const buffer = flags_.get(tiling_.elements());
    mask_->move_tile(buffer);
    const std::span<const std::byte> flags(buffer, tile_.elements);
    const auto [count, runs] = count_flags(flags);
    if (count == 0 || count == tile_.elements) return count == 0;
    if (rows_are_direct && count >= runs * min_masked_run_elements) {
      copy_runs(flags);
    } else {
      copy_singly(flags, count);
    }
    return true;
  }

  void copy_runs(std::span<const std::byte> flags) {
    const int outer_axes = std::max(from_.outer_axes(), to_.outer_axes());
    const int64_t row_elements = std::min(from_.row_elements(), to_.row_elements());
    const std::span<const int64_t> reads = from_.offsets(outer_axes);
    const std::span<const int64_t> writes = to_.offsets(outer_axes);
    for (int64_t row = 0; row < std::ssize(reads); ++row) {
      const auto row_flags = flags.subspan(row * row_elements, row_elements);
      for (int64_t end = 0, begin = 0; (begin = find_flag(row_flags, end, true)) < row_elements;) {
        end = find_flag(row_flags, begin, false);
        convert(to_.at(writes[row] + begin * to_.element_bytes()),
                from_.at(reads[row] + begin * from_.element_bytes()), end - begin,
                row * row_elements + begin);
      }
    }
  }

  void copy_singly(std::span<const std::byte> flags, int64_t count) {
    selected_.resize(tiling_.elements());
    const std::span selected = list_flags(flags, selected_.data());
    const auto offsets_of_selected = [&](Port& port) {
      const std::span<int64_t> all = port.offsets(static_cast<int>(copy_.axes.axes.size()));
      for (std::size_t i = 0; i < selected.size(); ++i) all[i] = all[selected[i]];
      return all.first(selected.size());
    };
    std::byte* values =
        load(count, [&](auto out) { from_.move_elements(offsets_of_selected(from_), out); });
    if (copy_.caster) {
      std::byte* const cast = converted_.get(tiling_.elements() * to_.element_bytes());
      const int64_t done = (*copy_.caster)(cast, values, count);
      if (done != count) refuse(values + done * from_.element_bytes(), selected[done]);
      values = cast;
    }
    store(values, count, [&](auto in) { to_.move_elements(offsets_of_selected(to_), in); });
  }

  /// `first` is the number of the first element within the tile.
  void convert(std::byte* to, const std::byte* from, int64_t count, int64_t first) const {
    if (!copy_.caster) {
      cached_copy_(to, from, count * to_.element_bytes());
    } else if (const int64_t done = (*copy_.caster)(to, from, count); done != count) {
      refuse(from + done * from_.element_bytes(), first + done);
    }
  }

  [[noreturn]] void refuse(const std::byte* value, int64_t element) const {
    throw Misfit(value_text(copy_.from.dtype, value),
                 copy_.axes.index_of(tiling_.position(tile_, element)), copy_.to.dtype);
  }

  const TiledCopy& copy_;
  const Tiling& tiling_;
  bool far_;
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
  std::vector<std::int32_t> selected_;
};

/// The number of one tile for each kind.
std::map<std::uint64_t, int64_t> sample_tiles(const Tiling& tiling) {
  std::map<std::uint64_t, int64_t> samples;
  Tile tile;
  for (int64_t number = 0; number < tiling.count(); ++number) {
    tiling.locate(number, tile);
    samples.try_emplace(tile.kind, number);
  }
  return samples;
}

}  // namespace

void run(const TiledCopy& copy, int threads) {
  const bool scatters = copy.places[destination_side].indices != nullptr;
  const Tiling tiling(copy.axes, scatters ? destination_side : source_side,
                      copy.places[destination_side].origin);
  int64_t elements = 1;
  for (const Axis& axis : copy.axes.axes) elements *= axis.length;
  const int64_t read_bytes = elements * copy.axes.element_bits[source_side] / 8;
  const int64_t written_bytes = elements * copy.axes.element_bits[destination_side] / 8;

  std::map<std::uint64_t, int64_t> samples;
  if (copy.overwrites_input) samples = sample_tiles(tiling);
  const auto reserve = [&](TileWorker& worker) {
    for (const auto& [kind, number] : samples) worker.reserve(number);
  };
  const auto copy_tiles = [](TileWorker& worker, int64_t first, int64_t last) {
    for (int64_t number = first; number < last; ++number) worker.copy_tile(number);
  };

  const int shares = useful_threads(threads, std::max(read_bytes, written_bytes));
  if (shares == 1) {
    TileWorker worker(copy, tiling, read_bytes + written_bytes);
    reserve(worker);
    copy_tiles(worker, 0, tiling.count());
    return;
  }
  std::vector<std::unique_ptr<TileWorker>> workers(shares);
  for (auto& worker : workers) {
    worker = std::make_unique<TileWorker>(copy, tiling, read_bytes + written_bytes);
    reserve(*worker);
  }
  std::atomic<std::size_t> taken = 0;
  in_shares(shares, 0, tiling.count(), 1, [&](int64_t first, int64_t last) {
    // It has to end on the thread whose stores it finishes.
    const std::unique_ptr<TileWorker> worker = std::move(workers[taken++]);
    copy_tiles(*worker, first, last);
  });
}

}  // namespace stridepack::detail
