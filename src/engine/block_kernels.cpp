// The kernels that move one block after another.
#include <algorithm>

#include "base/cache.hpp"
#include "engine/kernel.hpp"
#include "kernels/copy/list.hpp"
#include "kernels/copy/ragged.hpp"
#include "program/seek.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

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
        far_units_(copies_.prefetching == nullptr
                       ? INT64_MAX
                       : std::min(prefetch_bytes / d.unit_bytes, streamed_units_)) {}

  bool move(std::byte* memory, std::byte* packed, int64_t first, int64_t count) const override {
    GridCopy copy = rows ? copies_.rows : copies_.one_row;
    // Judging by the position makes the fragments of a long stream prefetch too.
    if (first + count > far_units_) [[unlikely]] {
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
  int64_t stride_bytes_;
  int64_t columns_;
  Grid grid_;
  GridCopies copies_;
  int64_t streamed_units_;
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
