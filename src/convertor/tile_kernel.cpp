// Transposes and permutations: nests in which neighbouring trips of an outer loop share cache
// lines, while the blocks of the innermost elem do not.
#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "convertor/kernel.hpp"
#include "kernels/cache.hpp"
#include "kernels/transpose.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// The side of a tile that is moved block by block.
constexpr int64_t tile_side = 16;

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
    if (std::abs(d.stride_bytes) != elem.unit_bytes) return;
    tiles_ = tile_transpose(elem.unit_bytes);
    channels_ = channel_transpose(elem.unit_bytes);
  }

  bool move(std::byte* memory, std::byte* packed, int64_t first, int64_t count) const override {
    if (count == 1) return false;
    move_within(*d_.body(), memory + first * d_.stride_bytes, packed, count);
    return true;
  }
  [[nodiscard]] const char* name(int64_t count) const override {
    if (channels_ != nullptr && has_channels(shape(count), elem_.unit_bytes)) return "channels";
    return tiles_ != nullptr ? "transpose" : "tiles";
  }
  [[nodiscard]] int64_t grain_bytes() const override {
    return std::min(d_.units, 4 * cache_line_bytes / std::abs(d_.stride_bytes)) * d_.unit_bytes;
  }

 private:
  void move_within(const Descriptor& inner, std::byte* memory, std::byte* packed,
                   int64_t trips) const {
    if (inner.op == Op::elem) {
      if (!move_by_vectors(memory, packed, trips)) move_by_blocks(memory, packed, trips);
      return;
    }
    for (int64_t i = 0; i < inner.units; ++i) {
      move_within(*inner.body(), memory + i * inner.stride_bytes, packed + i * inner.unit_bytes,
                  trips);
    }
  }

  /// The matrix of some trips, without its addresses. Trips that descend are taken from the last.
  [[nodiscard]] Matrix shape(int64_t trips) const {
    const int64_t packed_pitch = d_.stride_bytes < 0 ? -d_.unit_bytes : d_.unit_bytes;
    const auto [to_pitch, from_pitch] = to_and_from(direction_, elem_.stride_bytes, packed_pitch);
    const auto [columns, rows] = to_and_from(direction_, elem_.units, trips);
    return {nullptr, nullptr, to_pitch, from_pitch, rows, columns};
  }

  bool move_by_vectors(std::byte* memory, std::byte* packed, int64_t trips) const {
    if (tiles_ == nullptr) return false;
    if (d_.stride_bytes < 0) {
      memory += (trips - 1) * d_.stride_bytes;
      packed += (trips - 1) * d_.unit_bytes;
    }
    Matrix matrix = shape(trips);
    std::tie(matrix.to, matrix.from) = to_and_from(direction_, memory, packed);
    const bool large = trips * elem_.bytes() >= streamed_bytes_;
    return (channels_ != nullptr && channels_(matrix, large)) || tiles_(matrix, large);
  }

  void move_by_blocks(std::byte* memory, std::byte* packed, int64_t trips) const {
    const int64_t rows = std::min(trips, tile_side);
    const int64_t columns = tile_side * tile_side / rows;
    for (int64_t row = 0; row < trips; row += rows) {
      for (int64_t column = 0; column < elem_.units; column += columns) {
        const auto [to, from] =
            to_and_from(direction_, memory + (row * d_.stride_bytes + column * elem_.stride_bytes),
                        packed + row * d_.unit_bytes + column * elem_.unit_bytes);
        copy_(to, from, grid_, std::min(rows, trips - row),
              std::min(columns, elem_.units - column));
      }
    }
  }

  const Descriptor& d_;
  const Descriptor& elem_;
  Direction direction_;
  int64_t streamed_bytes_;
  Grid grid_;
  GridCopy copy_;
  Transpose tiles_ = nullptr;
  Transpose channels_ = nullptr;
};

}  // namespace

KernelPointer bind_tiles(const Binding& binding, const Descriptor& d) {
  if (d.op != Op::loop) return nullptr;
  const int64_t stride = std::abs(d.stride_bytes);
  if (stride == 0 || stride >= cache_line_bytes) return nullptr;
  const Descriptor* inner = &d;
  do {
    if (inner->form != Form::strided || inner->members() != 1) return nullptr;
    inner = inner->body();
    if (std::abs(inner->stride_bytes) <= stride) return nullptr;
  } while (inner->op == Op::loop);
  if (inner->form != Form::strided) return nullptr;
  return std::make_unique<TileKernel>(binding, d, *inner);
}

}  // namespace stridepack::detail
