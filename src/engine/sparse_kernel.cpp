// The faces of a large grid that lie across its rows.
#include <cstdlib>
#include <tuple>
#include <utility>

#include "engine/kernel.hpp"
#include "kernels/copy/sparse.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// A shorter row does not repay the start of the kernel's loops.
constexpr int64_t min_sparse_columns = 16;

int64_t span_bytes(const Descriptor& d, int64_t units) {
  return (units - 1) * std::abs(d.stride_bytes);
}

class SparseKernel final : public Kernel {
 public:
  SparseKernel(Direction direction, const Descriptor& d, const SparseGrid& grid, SparseCopy copy,
               KernelPointer cached)
      : direction_(direction), d_(d), grid_(grid), copy_(copy), cached_(std::move(cached)) {}

  bool move(std::byte* memory, std::byte* packed, int64_t first, int64_t count) const override {
    // Judging by the position makes the fragments of a long stream prefetch too.
    const int64_t reached_bytes = span_bytes(d_, first + count);
    if (reached_bytes < prefetch_bytes)
      return cached_ && cached_->move(memory, packed, first, count);
    SparseGrid grid = grid_;
    grid.cold = reached_bytes >= streaming_bytes();
    const auto [to, from] = to_and_from(direction_, memory + first * d_.stride_bytes, packed);
    copy_(to, from, grid, count, d_.body()->units);
    return true;
  }
  [[nodiscard]] const char* name(int64_t count) const override {
    if (span_bytes(d_, count) >= prefetch_bytes) return "sparse";
    return cached_ ? cached_->name(count) : "";
  }

 private:
  Direction direction_;
  const Descriptor& d_;
  SparseGrid grid_;
  SparseCopy copy_;
  KernelPointer cached_;
};

}  // namespace

KernelPointer with_sparse(const Binding& binding, const Descriptor& d, KernelPointer cached) {
  if (d.form != Form::strided || d.members() != 1 || span_bytes(d, d.units) < prefetch_bytes)
    return cached;
  const Descriptor& row = *d.body();
  const bool twins = is_loop_over_row(row) && row.body()->units == 2;
  if (row.form != Form::strided || row.units < min_sparse_columns || (!twins && row.op != Op::elem))
    return cached;

  const Descriptor& block = twins ? *row.body() : row;
  SparseGrid grid{make_grid(binding.direction, block.unit_bytes, {row.stride_bytes, row.unit_bytes},
                            {d.stride_bytes, d.unit_bytes})};
  if (twins) {
    std::tie(grid.to_twin, grid.from_twin) =
        to_and_from(binding.direction, block.stride_bytes, block.unit_bytes);
  }
  const SparseCopy copy = sparse_copy(grid);
  if (copy == nullptr) return cached;
  return std::make_unique<SparseKernel>(binding.direction, d, grid, copy, std::move(cached));
}

}  // namespace stridepack::detail
