// The kernels that move one block after another.
#include <cstring>

#include "convertor/kernel.hpp"
#include "kernels/list.hpp"
#include "kernels/ragged.hpp"
#include "program/seek.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// Up to this mean length, a ragged list's runs are sorted by length.
constexpr int64_t short_run_bytes = 128;
/// Fewer runs are not worth sorting, and a branch predictor learns them.
constexpr int64_t min_sorted_runs = 64;

class StridedKernel final : public Kernel {
 public:
  StridedKernel(const Binding& binding, const Descriptor& d)
      : d_(d), move_(binding.direction, d.unit_bytes, {d.stride_bytes, d.unit_bytes}, {}) {}

  bool move(std::byte* memory, std::byte* packed, int64_t first, int64_t count) const override {
    move_(memory + first * d_.stride_bytes, packed, 1, count);
    return true;
  }
  [[nodiscard]] const char* name() const override { return d_.units == 1 ? "copy" : "strided"; }

 private:
  const Descriptor& d_;
  GridMove move_;
};

class RowsKernel final : public Kernel {
 public:
  RowsKernel(const Binding& binding, const Descriptor& d, const Descriptor& row)
      : pitch_(d.stride_bytes),
        columns_(row.units),
        move_(binding.direction, row.unit_bytes, {row.stride_bytes, row.unit_bytes},
              {d.stride_bytes, d.unit_bytes}) {}

  bool move(std::byte* memory, std::byte* packed, int64_t first, int64_t count) const override {
    move_(memory + first * pitch_, packed, count, columns_);
    return true;
  }
  [[nodiscard]] const char* name() const override { return "rows"; }

 private:
  int64_t pitch_;
  int64_t columns_;
  GridMove move_;
};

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
  [[nodiscard]] const char* name() const override { return "list"; }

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
        direction_(binding.direction),
        order_(!binding.in_order && d.entries >= min_sorted_runs &&
                       d.bytes() / d.entries <= short_run_bytes
                   ? RaggedOrder::by_length
                   : RaggedOrder::listed),
        move_(ragged_move(direction_, d.wide, order_)) {}

  bool move(std::byte* memory, std::byte* packed, int64_t first, int64_t count) const override {
    const int64_t end = first + count;
    const auto at = [&](int64_t unit) { return packed + (unit - first) * d_.unit_bytes; };
    const auto move_part = [&](int64_t run, int64_t from_unit, int64_t to_unit) {
      const int64_t offset = program_.entry(d_, run) + (from_unit - start(run)) * d_.unit_bytes;
      const auto [to, from] = to_and_from(direction_, memory + offset, at(from_unit));
      std::memcpy(to, from, (to_unit - from_unit) * d_.unit_bytes);
    };

    int64_t run = find_run(program_, d_, first);
    const int64_t end_run = end == d_.units
                                ? d_.entries
                                : run + last_at_most(std::min(d_.entries - run, count + 1), end,
                                                     [&](int64_t i) { return start(run + i); });
    if (run == end_run) {
      move_part(run, first, end);
      return true;
    }
    if (start(run) != first) {
      move_part(run, first, start(run + 1));
      ++run;
    }
    move_(memory, at(start(run)), table_at(program_, d_, run),
          table_at(program_, d_, d_.entries + run), end_run - run, d_.unit_bytes);
    if (start(end_run) != end) move_part(end_run, start(end_run), end);
    return true;
  }
  [[nodiscard]] const char* name() const override {
    return order_ == RaggedOrder::listed ? "ragged" : "ragged by length";
  }

 private:
  [[nodiscard]] int64_t start(int64_t run) const { return program_.run_start(d_, run); }

  ProgramView program_;
  const Descriptor& d_;
  Direction direction_;
  RaggedOrder order_;
  RaggedMove move_;
};

}  // namespace

KernelPointer bind_blocks(const Binding& binding, const Descriptor& d) {
  if (d.op != Op::elem) return nullptr;
  if (d.form == Form::strided) return std::make_unique<StridedKernel>(binding, d);
  if (d.form == Form::list) return std::make_unique<ListKernel>(binding, d);
  return std::make_unique<RaggedKernel>(binding, d);
}

KernelPointer bind_rows(const Binding& binding, const Descriptor& d) {
  if (d.op != Op::loop || d.form != Form::strided || d.members() != 1) return nullptr;
  const Descriptor& row = *d.body();
  if (row.op != Op::elem || row.form != Form::strided) return nullptr;
  return std::make_unique<RowsKernel>(binding, d, row);
}

}  // namespace stridepack::detail
