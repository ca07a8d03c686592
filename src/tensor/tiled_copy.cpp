#include "tensor/tiled_copy.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <span>
#include <tuple>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/cache.hpp"
#include "base/pieces.hpp"
#include "base/threads.hpp"
#include "kernels/copy/flagged.hpp"
#include "kernels/copy/flags.hpp"
#include "kernels/copy/strided.hpp"
#include "tensor/cast_error.hpp"
#include "tensor/tile_side.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

constexpr int64_t stack_workspace_bytes = 8192;

/// Where one thread's buffers lie in its part of the scratch.
struct Workspace {
  explicit Workspace(const TilePlan& plan) {
    const int64_t elements = plan.buffered_elements;
    const int64_t masked = plan.axes.has_mask() ? elements : 0;
    const auto take = [&](int64_t room) {
      return std::exchange(bytes, bytes + divide_up(room, cache_line_bytes) * cache_line_bytes);
    };
    loaded = take(elements * plan.cast.from_bytes());
    converted = take(std::max(elements * plan.cast.to_bytes(), streamed_piece_bytes));
    reads = take(plan.table_entries * 8);
    writes = take(plan.table_entries * 8);
    flags = take(masked);
    selected = take(masked * 4);
  }

  int64_t bytes = 0;
  int64_t loaded;     ///< Elements in the source's format.
  int64_t converted;  ///< And in the destination's: a tile, or a piece that is then streamed.
  int64_t reads;      ///< The offsets of the mask, and then of the source.
  int64_t writes;
  int64_t flags;
  int64_t selected;  ///< The numbers of the elements whose flags are set.
};

/// Rows of equal length, in memory or one after another in a buffer.
struct Rows {
  [[nodiscard]] bool in_memory() const { return offsets != nullptr; }
  std::byte* operator[](int64_t row) const {
    return displaced(origin, in_memory() ? offsets[row] : row * bytes);
  }

  std::byte* origin;
  const int64_t* offsets;
  int64_t bytes;
};

/// The run may lie past the memory. In line, since GCC 12 drops a call that only prefetches.
[[gnu::always_inline]] inline void prefetch_run(const std::byte* base, int64_t offset,
                                                int64_t bytes) {
  prefetch_lines(displaced(base, offset), bytes + 1);
}

/// One tile on its way from the source, through the cast, to the destination. A side that is not
/// direct has a stop in a buffer.
class TileCopy {
 public:
  TileCopy(const TilePlan& plan, const CopyOperands& operands, const Workspace& places,
           std::byte* space, int64_t number)
      : plan_(plan),
        operands_(operands),
        places_(places),
        space_(space),
        tile_(plan.tiling[number]),
        from_(plan, source_side, operands, tile_, table(places.reads)),
        to_(plan, destination_side, operands, tile_, table(places.writes)) {}

  void copy() const {
    if (!plan_.axes.has_mask()) return copy_all();
    const TileSide mask(plan_, mask_side, operands_, tile_, table(places_.reads));
    const std::span flags(space_ + places_.flags, elements_);
    mask.move_tile(flags.data());
    const int64_t count = count_flags(flags);
    if (count == 0) return;
    if (count == elements_) return copy_all();
    if (!to_.plan().direct || !copy_flagged(flags.data())) copy_singly(flags);
  }

 private:
  void copy_all() const {
    const SidePlan& read = from_.plan();
    const SidePlan& written = to_.plan();
    if (plan_.cast.keeps_bits() && !plan_.in_place && read.direct != written.direct) {
      // A side that is one row can be the other's buffer.
      const auto& [direct, other] = read.direct ? std::tie(from_, to_) : std::tie(to_, from_);
      if (direct.plan().outer_axes == 0) return other.move_tile(direct.at(direct.offsets(0)[0]));
    }
    if (const int64_t stride = plan_.prefetched_stride_bytes; stride != 0) {
      prefetch_run(from_.at(from_.offsets(0)[0]), 2 * prefetch_ahead_bytes, elements_ * stride);
    }
    if (!read.direct) from_.move_tile(loaded());
    if (plan_.cast.keeps_bits() && !read.direct && !written.direct) return to_.move_tile(loaded());
    const auto [source, destination] = common_rows();
    convert_rows(destination, source);
    if (!written.direct) to_.move_tile(converted());
  }

  /// The longest that both sides have, those of the source first.
  [[nodiscard]] std::pair<Rows, Rows> common_rows() const {
    int outer_axes = 0;
    int64_t row_elements = elements_;
    for (const SidePlan* side : {&from_.plan(), &to_.plan()}) {
      if (!side->direct) continue;
      outer_axes = std::max(outer_axes, side->outer_axes);
      row_elements = std::min(row_elements, side->row_elements);
    }
    const auto rows_of = [&](const TileSide& side, std::byte* buffer, int64_t element_bytes) {
      const int64_t bytes = row_elements * element_bytes;
      return side.plan().direct ? Rows{side.at(0), side.offsets(outer_axes).data(), bytes}
                                : Rows{buffer, nullptr, bytes};
    };
    return {rows_of(from_, loaded(), from_bytes_), rows_of(to_, converted(), to_bytes_)};
  }

  void convert_rows(const Rows& to, const Rows& from) const {
    const int64_t row_elements = from.bytes / from_bytes_;
    const int64_t rows = elements_ / row_elements;
    const bool casts = !plan_.cast.keeps_bits();
    // One stream is fastest left to the cast's own prefetching, and without a relay.
    if (!plan_.prefetches || (rows == 1 && casts)) {
      for (int64_t row = 0; row < rows; ++row) {
        convert(to[row], from[row], row_elements, row * row_elements);
      }
      return;
    }
    const RunCopy stream = to.in_memory() ? plan_.stream : nullptr;
    // In short pieces, the waits for loads and for stores overlap.
    const int64_t piece = streamed_piece_bytes / std::max(from_bytes_, to_bytes_);
    // The hardware does not prefetch from one row into the next, and pauses during stores.
    const int64_t rows_ahead = rows == 1 ? 0 : prefetch_ahead_bytes / from.bytes + 1;
    const int64_t bytes_ahead = rows == 1 ? 2 * prefetch_ahead_bytes : 0;

    for (int64_t row = 0; row < rows; ++row) {
      for (const auto [done, count] : Pieces(0, row_elements, piece)) {
        if (from.in_memory() && row + rows_ahead < rows) {
          prefetch_run(from[row + rows_ahead], done * from_bytes_ + bytes_ahead,
                       count * from_bytes_);
        }
        std::byte* const out = to[row] + done * to_bytes_;
        const std::byte* const in = from[row] + done * from_bytes_;
        if (stream == nullptr || casts) {
          convert(stream == nullptr ? out : converted(), in, count, row * row_elements + done);
        }
        if (stream != nullptr) stream(out, casts ? converted() : in, count * to_bytes_);
      }
    }
  }

  /// The destination is direct. Returns false, having written nothing, if the cast refuses an
  /// element, which may be one that is left out.
  bool copy_flagged(const std::byte* flags) const {
    const bool repeats = plan_.repeats_one;
    if (repeats) from_.move_elements(from_.offsets(0), loaded());
    if (!repeats && !from_.plan().direct) from_.move_tile(loaded());
    auto [from, to] = common_rows();
    const int64_t length = to.bytes / to_bytes_;
    const int64_t rows = elements_ / length;
    if (repeats) from = {loaded(), nullptr, 0};
    if (!plan_.cast.keeps_bits()) {
      const Rows cast{converted(), nullptr, repeats ? 0 : to.bytes};
      const int64_t count = repeats ? 1 : length;
      for (int64_t row = 0; row < (repeats ? 1 : rows); ++row) {
        if (plan_.cast(cast[row], from[row], count) != count) return false;
      }
      from = cast;
    }
    const FlaggedCopy copy_row = flagged_copy(to_bytes_, repeats);
    for (int64_t row = 0; row < rows; ++row) {
      copy_row(to[row], from[row], flags + row * length, length);
    }
    return true;
  }

  void copy_singly(std::span<const std::byte> flags) const {
    const std::span selected =
        list_flags(flags, reinterpret_cast<std::int32_t*>(space_ + places_.selected));
    const auto move_selected = [&](const TileSide& side, std::byte* buffer) {
      const std::span<int64_t> all = side.offsets(plan_.axes.rank());
      for (std::size_t i = 0; i < selected.size(); ++i) all[i] = all[selected[i]];
      side.move_elements(all.first(selected.size()), buffer);
    };
    move_selected(from_, loaded());
    if (plan_.cast.keeps_bits()) return move_selected(to_, loaded());
    const int64_t done = plan_.cast(converted(), loaded(), std::ssize(selected));
    if (done != std::ssize(selected)) refuse(loaded() + done * from_bytes_, selected[done]);
    move_selected(to_, converted());
  }

  /// `first` is the number of the first element within the tile.
  void convert(std::byte* out, const std::byte* in, int64_t count, int64_t first) const {
    const int64_t done = plan_.cast(out, in, count);
    if (done != count) refuse(in + done * from_bytes_, first + done);
  }

  [[noreturn]] void refuse(const std::byte* value, int64_t element) const {
    throw CastError(plan_.cast.value_text(value), tile_.index_of(plan_.axes, element),
                    plan_.cast.to().dtype);
  }

  [[nodiscard]] std::byte* loaded() const { return space_ + places_.loaded; }
  [[nodiscard]] std::byte* converted() const { return space_ + places_.converted; }
  [[nodiscard]] int64_t* table(int64_t place) const {
    return reinterpret_cast<int64_t*>(space_ + place);
  }

  const TilePlan& plan_;
  const CopyOperands& operands_;
  const Workspace& places_;
  std::byte* space_;
  Tile tile_;
  TileSide from_;
  TileSide to_;
  int64_t elements_ = volume(tile_.lengths);
  int64_t from_bytes_ = plan_.cast.from_bytes();
  int64_t to_bytes_ = plan_.cast.to_bytes();
};

/// However this thread's tiles end, others may then read what it stored.
struct StreamingFence {
  ~StreamingFence() {
    if (needed) finish_streaming();
  }
  bool needed;
};

}  // namespace

void copy_tiles(const TilePlan& plan, const CopyOperands& operands, Scratch& scratch, int threads) {
  if (plan.one_row) {
    const PerSide& offsets = plan.axes.offsets_bits;
    const int64_t count = plan.axes.axes[0].length;
    // If a value is refused, the tile below finds its index.
    if (plan.cast(displaced(operands.to, offsets[destination_side] / 8),
                  displaced(operands.from, offsets[source_side] / 8), count) == count) {
      return;
    }
  }
  const Workspace places(plan);
  const auto copy_range = [&](std::byte* space, int64_t first, int64_t last) {
    const StreamingFence fence{plan.stream != nullptr};
    for (int64_t number = first; number < last; ++number) {
      TileCopy(plan, operands, places, space, number).copy();
    }
  };
  const int workers = useful_threads(threads, plan.larger_side_bytes);
  alignas(cache_line_bytes) std::array<std::byte, stack_workspace_bytes> small;
  const int64_t bytes = workers * places.bytes;
  std::byte* const space = bytes <= std::ssize(small) ? small.data() : scratch.get(bytes);
  if (workers == 1) return copy_range(space, 0, plan.tiling.count());
  std::atomic<int> taken = 0;
  parallel_for(workers, 0, plan.tiling.count(), 1, [&](int64_t first, int64_t last) {
    copy_range(space + taken++ * places.bytes, first, last);
  });
}

}  // namespace stridepack::detail
