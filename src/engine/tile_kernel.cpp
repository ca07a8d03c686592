// Transposes and permutations: nests in which neighbouring trips of an outer loop share cache
// lines, while the blocks of the innermost elem do not.
#include <algorithm>
#include <array>
#include <cassert>
#include <cstdlib>
#include <cstring>
#include <tuple>

#include "base/arithmetic.hpp"
#include "base/cache.hpp"
#include "engine/kernel.hpp"
#include "kernels/copy/transpose.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// The side of a tile that is moved block by block.
constexpr int64_t tile_side = 16;

/// A narrow matrix goes through a buffer of this size.
constexpr int64_t pixel_buffer_bytes = 8192;

/// From this much on, the source of a move is taken to lie beyond the cache. With streaming stores,
/// anything longer than a tile of a tensor is. Set on a Zen 5, where prefetching 4 MiB is a loss.
constexpr int64_t far_bytes = int64_t{8} << 20;
constexpr int64_t far_streamed_bytes = int64_t{512} << 10;

/// Rectangles whose rows follow each other in memory are moved together, up to this length of row.
constexpr int64_t joined_row_bytes = 1024;

/// Some trips, and as many blocks of the elem in each.
struct Rectangle {
  std::byte* memory;
  std::byte* packed;
  int64_t trips;
  int64_t blocks;
};

/// The trips and the elem's blocks form a matrix, once for each trip of the loops between them.
class TileKernel final : public Kernel {
 public:
  TileKernel(const Binding& binding, const Descriptor& d, const Descriptor& elem)
      : d_(d),
        elem_(elem),
        direction_(binding.direction),
        streamed_bytes_(binding.streamed_bytes),
        grid_(make_grid(direction_, elem.unit_bytes, {elem.stride_bytes, elem.unit_bytes},
                        {d.stride_bytes, d.unit_bytes})),
        copy_(grid_copies(grid_).rows) {
    for (const Descriptor* loop = d.body(); loop != &elem; loop = loop->body()) {
      const int64_t stride = std::abs(loop->stride_bytes);
      if (stride < (near_ != nullptr ? std::abs(near_->stride_bytes) : joined_row_bytes))
        near_ = loop;
    }
    if (std::abs(d.stride_bytes) != elem.unit_bytes) return;
    tiles_ = tile_transpose(elem.unit_bytes);
    channels_ = channel_transpose(elem.unit_bytes);
  }

  bool move(std::byte* memory, std::byte* packed, int64_t first, int64_t count) const override {
    if (count == 1) return false;
    Rectangle due{};
    CacheHints hints = hints_for(count * d_.unit_bytes);
    // Judging by the position makes the fragments of a long stream prefetch too.
    hints.prefetch = hints.prefetch || (first + count) * d_.unit_bytes > far_bytes;
    const auto before = [&](const Rectangle& next) {
      if (due.trips != 0) move_rectangle(due, hints, next.trips != 0 ? &next : nullptr);
      due = next;
    };
    for_each_rectangle(*d_.body(), {memory + first * d_.stride_bytes, packed, count, elem_.units},
                       1, before);
    before({});
    return true;
  }

  /// The partial trips share cache lines with the whole ones. So the range is cut across them all,
  /// into bands of blocks in each of which it takes the same trips.
  bool move_range(std::byte* memory, std::byte* packed, int64_t begin, int64_t end) const override {
    if (d_.body() != &elem_ || std::abs(elem_.stride_bytes) < cache_line_bytes) return false;
    const int64_t width = elem_.unit_bytes;
    if (width >= cache_line_bytes) return false;
    const int64_t first = begin / d_.unit_bytes;
    const int64_t last = end / d_.unit_bytes;
    // Beside many short trips two partial ones cost little, and bands would split the channels.
    if (last - first >= elem_.units) return false;
    const int64_t head_bytes = begin - first * d_.unit_bytes;
    const int64_t tail_bytes = end - last * d_.unit_bytes;
    const int64_t head = divide_up(head_bytes, width);
    const int64_t tail = tail_bytes / width;
    const std::array cuts = {int64_t{0}, std::min(head, tail), std::max(head, tail), elem_.units};
    for (int band = 0; band < 3; ++band) {
      const int64_t block = cuts[band];
      const int64_t from = block < head ? first + 1 : first;
      const int64_t trips = (block < tail ? last + 1 : last) - from;
      if (trips == 0 || block == cuts[band + 1]) continue;
      move_rectangle(
          {memory + (from * d_.stride_bytes + block * elem_.stride_bytes),
           packed + (from * d_.unit_bytes + block * width - begin), trips, cuts[band + 1] - block},
          hints_for(end - begin), nullptr);
    }
    const auto move_part = [&](int64_t trip, int64_t offset, int64_t bytes) {
      if (bytes == 0) return;
      const auto [to, from] = to_and_from(
          direction_,
          memory + (trip * d_.stride_bytes + offset / width * elem_.stride_bytes + offset % width),
          packed + (trip * d_.unit_bytes + offset - begin));
      std::memcpy(to, from, bytes);
    };
    move_part(first, head_bytes, head * width - head_bytes);
    move_part(last, tail * width, tail_bytes - tail * width);
    return true;
  }

  [[nodiscard]] const char* name(int64_t count) const override {
    if (channels_ != nullptr && has_channels(shape(count, elem_.units), elem_.unit_bytes))
      return "channels";
    const bool serves =
        !is_wide_element(elem_.unit_bytes) || hints_for(count * d_.unit_bytes).stream;
    return tiles_ != nullptr && serves ? "transpose" : "tiles";
  }
  [[nodiscard]] int64_t grain_bytes() const override {
    return std::min(d_.units, 4 * cache_line_bytes / std::abs(d_.stride_bytes)) * d_.unit_bytes;
  }

 private:
  [[nodiscard]] CacheHints hints_for(int64_t bytes) const {
    const bool stream = bytes >= streamed_bytes_;
    return {stream, bytes > (stream ? far_streamed_bytes : far_bytes)};
  }

  /// In the order of the stream, but with `together` trips of the near loop innermost.
  template <class Visit>
  void for_each_rectangle(const Descriptor& inner, const Rectangle& first, int64_t together,
                          const Visit& visit) const {
    const auto after = [&](const Descriptor& loop, int64_t trips) {
      return Rectangle{first.memory + trips * loop.stride_bytes,
                       first.packed + trips * loop.unit_bytes, first.trips, first.blocks};
    };
    if (inner.op == Op::elem) {
      visit(first);
      for (int64_t i = 1; i < together; ++i) visit(after(*near_, i));
      return;
    }
    const bool near = &inner == near_;
    const int64_t step = near ? divide_up(joined_row_bytes, std::abs(inner.stride_bytes)) : 1;
    for (int64_t i = 0; i < inner.units; i += step) {
      for_each_rectangle(*inner.body(), after(inner, i),
                         near ? std::min(step, inner.units - i) : together, visit);
    }
  }

  /// `next`, if there is one, has the same shape.
  void move_rectangle(const Rectangle& all, CacheHints hints, const Rectangle* next) const {
    if (all.trips > 1 && tiles_ != nullptr) {
      if (next != nullptr) hints.next_from = matrix_of(from_lowest(*next)).from;
      const Rectangle lowest = from_lowest(all);
      const Matrix matrix = matrix_of(lowest);
      if ((channels_ != nullptr && channels_(matrix)) || tiles_(matrix, elem_.unit_bytes, hints) ||
          move_as_pixels(lowest)) {
        return;
      }
    }
    move_by_blocks(all);
  }

  /// The matrix of some trips, without its addresses. Trips that descend are taken from the last.
  [[nodiscard]] Matrix shape(int64_t trips, int64_t blocks) const {
    const int64_t packed_pitch = d_.stride_bytes < 0 ? -d_.unit_bytes : d_.unit_bytes;
    const auto [to_pitch, from_pitch] = to_and_from(direction_, elem_.stride_bytes, packed_pitch);
    const auto [columns, rows] = to_and_from(direction_, blocks, trips);
    return {nullptr, nullptr, to_pitch, from_pitch, rows, columns};
  }

  [[nodiscard]] Rectangle from_lowest(Rectangle all) const {
    if (d_.stride_bytes < 0) {
      all.memory += (all.trips - 1) * d_.stride_bytes;
      all.packed += (all.trips - 1) * d_.unit_bytes;
    }
    return all;
  }

  /// `all` starts at its lowest address.
  [[nodiscard]] Matrix matrix_of(const Rectangle& all) const {
    Matrix matrix = shape(all.trips, all.blocks);
    std::tie(matrix.to, matrix.from) = to_and_from(direction_, all.memory, all.packed);
    return matrix;
  }

  /// For too few trips to fill a vector. The blocks that lie together are one pixel, and a buffer
  /// holds those without gaps. `all` starts at its lowest address.
  [[nodiscard]] bool move_as_pixels(const Rectangle& all) const {
    constexpr int64_t min_pixels = 64;
    if (channels_ == nullptr || all.trips < 3 || all.trips > max_channels ||
        all.blocks < min_pixels)
      return false;
    const int64_t pixel_bytes = all.trips * elem_.unit_bytes;
    const Grid grid = make_grid(direction_, pixel_bytes, {elem_.stride_bytes, pixel_bytes});
    const GridCopy copy_pixels = grid_copies(grid).one_row;
    alignas(cache_line_bytes) std::array<std::byte, pixel_buffer_bytes> buffer;
    const int64_t pixels = std::min(all.blocks, pixel_buffer_bytes / pixel_bytes);
    const int64_t pieces = divide_up(all.blocks, pixels);
    for (int64_t piece = 0; piece < pieces; ++piece) {
      const int64_t block = all.blocks * piece / pieces;
      const int64_t blocks = all.blocks * (piece + 1) / pieces - block;
      const auto [to, from] =
          to_and_from(direction_, all.memory + block * elem_.stride_bytes, buffer.data());
      Matrix matrix = shape(all.trips, blocks);
      std::tie(matrix.to, matrix.from) =
          to_and_from(direction_, buffer.data(), all.packed + block * elem_.unit_bytes);
      (direction_ == Direction::pack ? matrix.from_pitch : matrix.to_pitch) = pixel_bytes;
      if (direction_ == Direction::pack) copy_pixels(to, from, grid, 1, blocks);
      [[maybe_unused]] const bool moved = channels_(matrix);
      assert(moved);
      if (direction_ == Direction::unpack) copy_pixels(to, from, grid, 1, blocks);
    }
    return true;
  }

  void move_by_blocks(const Rectangle& all) const {
    const int64_t rows = std::min(all.trips, tile_side);
    const int64_t columns = rows == 1 ? all.blocks : tile_side * tile_side / rows;
    for (int64_t row = 0; row < all.trips; row += rows) {
      for (int64_t column = 0; column < all.blocks; column += columns) {
        const auto [to, from] = to_and_from(
            direction_, all.memory + (row * d_.stride_bytes + column * elem_.stride_bytes),
            all.packed + row * d_.unit_bytes + column * elem_.unit_bytes);
        copy_(to, from, grid_, std::min(rows, all.trips - row),
              std::min(columns, all.blocks - column));
      }
    }
  }

  const Descriptor& d_;
  const Descriptor& elem_;
  const Descriptor* near_ =
      nullptr;  ///< The loop between the two with the shortest stride, if short.
  Direction direction_;
  int64_t streamed_bytes_;
  Grid grid_;
  GridCopy copy_;
  TileTranspose tiles_ = nullptr;
  ChannelTranspose channels_ = nullptr;
};

}  // namespace

KernelPointer bind_tiles(const Binding& binding, const Descriptor& d) {
  if (d.op != Op::loop) return nullptr;
  const int64_t stride = std::abs(d.stride_bytes);
  // Trips that share no cache line gain only in a move that is known to be large.
  const bool apart = stride >= cache_line_bytes;
  const bool large = binding.streamed_bytes <= streamed_piece_bytes;
  if (stride == 0 || (apart && !(large && is_wide_element(stride)))) return nullptr;
  const Descriptor* inner = &d;
  do {
    if (inner->form != Form::strided || inner->members() != 1) return nullptr;
    inner = inner->body();
    if (std::abs(inner->stride_bytes) <= stride) return nullptr;
  } while (inner->op == Op::loop);
  if (inner->form != Form::strided || (apart && inner->unit_bytes != stride)) return nullptr;
  return std::make_unique<TileKernel>(binding, d, *inner);
}

}  // namespace stridepack::detail
