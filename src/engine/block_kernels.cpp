// The kernels that move one block after another.
#include <algorithm>
#include <array>

#include "base/cache.hpp"
#include "base/pieces.hpp"
#include "engine/kernel.hpp"
#include "engine/streaming_writer.hpp"
#include "kernels/copy/list.hpp"
#include "kernels/copy/ragged.hpp"
#include "program/seek.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// Shorter blocks are gathered before they are packed past the cache, since they fill few lines by
/// themselves. Set by 48 MiB of rows on a Zen 5.
constexpr int64_t min_streamed_block_bytes = 256;

/// A strided elem, or with `rows` a strided loop over one.
template <Direction direction, bool rows>
class GridKernel final : public Kernel {
 public:
  GridKernel(const Binding& binding, const Descriptor& d, const Descriptor& elem)
      : stride_bytes_(d.stride_bytes),
        columns_(elem.units),
        grid_(make_grid(direction, elem.unit_bytes, {elem.stride_bytes, elem.unit_bytes},
                        {d.stride_bytes, d.unit_bytes})),
        copies_(grid_copies(grid_)),
        streamed_units_((binding.streamed_bytes - 1) / d.unit_bytes),
        piece_units_(direction == Direction::pack && elem.unit_bytes < min_streamed_block_bytes
                         ? streamed_piece_bytes / d.unit_bytes
                         : 0),
        far_units_(copies_.prefetching != nullptr
                       ? std::min(prefetch_bytes / d.unit_bytes, streamed_units_)
                   : piece_units_ != 0 ? streamed_units_
                                       : INT64_MAX) {}

  bool move(std::byte* memory, std::byte* packed, int64_t first, int64_t count) const override {
    GridCopy copy = rows ? copies_.rows : copies_.one_row;
    // Judging by the position makes the fragments of a long stream prefetch too.
    if (first + count > far_units_) [[unlikely]] {
      if (count > streamed_units_ && piece_units_ != 0) {
        stream_in_pieces(packed, memory + first * stride_bytes_, count);
        return true;
      }
      if (copies_.prefetching != nullptr)
        copy = count > streamed_units_ ? copies_.streaming : copies_.prefetching;
    }
    const auto [to, from] = to_and_from(direction, memory + first * stride_bytes_, packed);
    copy(to, from, grid_, rows ? count : 1, rows ? columns_ : count);
    return true;
  }
  [[nodiscard]] const char* name(int64_t /*count*/) const override {
    if (rows) return "rows";
    return columns_ == 1 ? "copy" : "strided";
  }

 private:
  [[gnu::noinline]] void stream_in_pieces(std::byte* packed, const std::byte* memory,
                                          int64_t count) const {
    alignas(cache_line_bytes)
        std::array<std::byte, StreamingWriter::buffer_bytes(streamed_piece_bytes)>
            buffer;
    StreamingWriter writer(packed, buffer.data());
    const int64_t blocks = rows ? columns_ : 1;
    const int64_t ahead = piece_units_ * (prefetch_ahead_bytes / streamed_piece_bytes);
    for (const auto [at, units] : Pieces(0, count, piece_units_)) {
      for (int64_t unit = at + ahead; unit < std::min(at + ahead + units, count); ++unit) {
        for (int64_t block = 0; block < blocks; ++block) {
          const std::byte* const coming = memory + unit * stride_bytes_ + block * grid_.from_stride;
          prefetch_lines(coming, grid_.block_bytes);
          __builtin_prefetch(coming + grid_.block_bytes - 1);
        }
      }
      copies_.rows(writer.next_piece(), memory + at * stride_bytes_, grid_, rows ? units : 1,
                   rows ? columns_ : units);
      writer.release(units * blocks * grid_.block_bytes);
    }
  }

  int64_t stride_bytes_;
  int64_t columns_;
  Grid grid_;
  GridCopies copies_;
  int64_t streamed_units_;
  int64_t piece_units_;  ///< Zero unless a large move is gathered.
  int64_t far_units_;
};

template <bool rows>
KernelPointer bind_grid(const Binding& binding, const Descriptor& d, const Descriptor& elem) {
  if (binding.direction == Direction::pack) {
    return std::make_unique<GridKernel<Direction::pack, rows>>(binding, d, elem);
  }
  return std::make_unique<GridKernel<Direction::unpack, rows>>(binding, d, elem);
}

class ListKernel final : public Kernel {
 public:
  ListKernel(const Binding& binding, const Descriptor& d)
      : program_(binding.program),
        d_(d),
        move_(list_move(binding.direction, d.wide, d.unit_bytes)) {}

  bool move(std::byte* memory, std::byte* packed, int64_t first, int64_t count) const override {
    move_(memory, packed, table_at(program_, d_, first), count, d_.unit_bytes, d_.unit_bytes);
    return true;
  }
  [[nodiscard]] const char* name(int64_t /*count*/) const override { return "list"; }

 private:
  ProgramView program_;
  const Descriptor& d_;
  ListMove move_;
};

class RaggedKernel final : public Kernel {
 public:
  RaggedKernel(const Binding& binding, const Descriptor& d)
      : program_(binding.program),
        d_(d),
        method_(ragged_method(binding.direction, d.wide, d.entries, d.bytes() / d.entries)) {}

  bool move(std::byte* memory, std::byte* packed, int64_t first, int64_t count) const override {
    const int64_t run = find_run(program_, d_, first);
    method_.move(memory, packed, table_at(program_, d_, run),
                 table_at(program_, d_, d_.entries + run), first, first + count, d_.unit_bytes);
    return true;
  }
  [[nodiscard]] const char* name(int64_t /*count*/) const override { return method_.name; }

 private:
  ProgramView program_;
  const Descriptor& d_;
  RaggedMethod method_;
};

}  // namespace

KernelPointer bind_blocks(const Binding& binding, const Descriptor& d) {
  if (d.op != Op::elem) return nullptr;
  if (d.form == Form::strided) return bind_grid<false>(binding, d, d);
  if (d.form == Form::list) return std::make_unique<ListKernel>(binding, d);
  return std::make_unique<RaggedKernel>(binding, d);
}

KernelPointer bind_rows(const Binding& binding, const Descriptor& d) {
  return is_loop_over_row(d) ? bind_grid<true>(binding, d, *d.body()) : nullptr;
}

}  // namespace stridepack::detail
