#include "engine/bound_program.hpp"

#include <algorithm>
#include <cassert>

#include "base/cache.hpp"
#include "base/threads.hpp"
#include "compiler/reach.hpp"
#include "program/walk.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// From this many blocks on, a row's loop outweighs its start.
constexpr int64_t long_row_blocks = 8;

/// The body of a loop has its kernels in `program` already.
KernelPointer choose_kernel(const BoundProgram& program, const Descriptor& d) {
  const Binding& binding = program.binding();
  if (KernelPointer kernel = bind_permute(binding, d)) return kernel;
  if (KernelPointer kernel = bind_shuffle(binding, d)) return kernel;
  if (d.op == Op::elem) return bind_blocks(binding, d);
  if (KernelPointer kernel = bind_tiles(binding, d)) return kernel;
  const Kernel* const row = program.kernel(*d.body());
  if (KernelPointer kernel = bind_permuted_rows(binding, d, row)) return kernel;
  if (KernelPointer kernel = bind_shuffled_rows(binding, d, row)) return kernel;
  KernelPointer rows = bind_rows(binding, d);
  if (rows && (d.body()->units >= long_row_blocks || d.units < 2 * long_row_blocks)) return rows;
  KernelPointer records = bind_records(binding, d);
  return records ? std::move(records) : std::move(rows);
}

/// The walk's mover: kernels for whole units, and a plain copy for the parts of blocks.
class Mover {
 public:
  Mover(const TypedBuffer& buffer, std::byte* packed) : buffer_(buffer), packed_(packed) {}

  bool move_units(const Descriptor& d, int64_t offset, int64_t first, int64_t count) {
    const Kernel* kernel = buffer_.program->kernel(d);
    if (kernel == nullptr) return false;
    assert(buffer_.program->within_bounds(buffer_, d, offset, first, count));
    if (!kernel->move(memory_at(buffer_, offset), packed_, first, count)) return false;
    packed_ += count * d.unit_bytes;
    return true;
  }

  bool move_range(const Descriptor& d, int64_t offset, int64_t begin, int64_t end) {
    const Kernel* kernel = buffer_.program->kernel(d);
    if (kernel == nullptr || !kernel->move_range(memory_at(buffer_, offset), packed_, begin, end))
      return false;
    packed_ += end - begin;
    return true;
  }

  bool move_bytes(const Descriptor& /*d*/, int64_t offset, int64_t bytes) {
    assert(offset >= buffer_.low && offset + bytes <= buffer_.high);
    const auto [to, from] =
        to_and_from(buffer_.program->binding().direction, memory_at(buffer_, offset), packed_);
    buffer_.program->run_copy(bytes)(to, from, bytes);
    packed_ += bytes;
    return true;
  }

 private:
  const TypedBuffer& buffer_;
  std::byte* packed_;
};

}  // namespace

BoundProgram::BoundProgram(const Binding& binding, int64_t item_bytes)
    : binding_(binding), kernels_(binding.program.root->length) {
  const Descriptor& root = *binding.program.root;
  if (root.unit_bytes <= cached_piece_bytes) grain_bytes_ = root.unit_bytes;
  std::map<int64_t, const Descriptor*> bound;
  bind(root, bound);

  if (item_bytes % root.unit_bytes != 0) return;
  item_kernel_ = kernel(root);
  units_per_item_ = item_bytes / root.unit_bytes;
  first_offset_ = root.displacement_bytes;
}

void BoundProgram::bind(const Descriptor& d, std::map<int64_t, const Descriptor*>& bound) {
  const auto kernel_of = [this](const Descriptor* each) {
    return kernels_.begin() + (each - binding_.program.root);
  };
  // A loop with a kernel needs those of its body too, for fragments that end inside a trip. They
  // are bound now, so that a move allocates nothing. The copies of a body share theirs.
  if (d.op == Op::loop) {
    if (const auto [first, fresh] = bound.try_emplace(d.end_loop()->table, &d); fresh) {
      for (const Descriptor* member = d.body(); member != d.end_loop(); member = member->next()) {
        bind(*member, bound);
      }
    } else {
      std::copy_n(kernel_of(first->second->body()), d.length - 2, kernel_of(d.body()));
    }
  }
  if (const auto& kernel = *kernel_of(&d) = choose_kernel(*this, d)) {
    grain_bytes_ = std::max(grain_bytes_, kernel->grain_bytes());
  }
}

void BoundProgram::move_piece(const TypedBuffer& buffer, std::byte* packed, int64_t begin,
                              int64_t end) const {
  Mover mover(buffer, packed);
  Walk(binding_.program, mover).range(*binding_.program.root, 0, begin, end);
}

void BoundProgram::move_on_threads(const TypedBuffer& buffer, std::byte* packed, int64_t begin,
                                   int64_t end) const {
  const auto move_share = [&](int64_t from, int64_t to) {
    move_piece(buffer, packed + (from - begin), from, to);
    finish(to - from);
  };
  const int shares = useful_threads(buffer.threads, end - begin);
  if (shares == 1) {
    move_share(begin, end);
  } else {
    parallel_for(shares, begin, end, grain_bytes_, move_share);
  }
}

void BoundProgram::prefetch(const TypedBuffer& buffer, int64_t begin, int64_t bytes) const {
  const Descriptor& root = *binding_.program.root;
  const bool one_block = single_block(buffer) != nullptr;
  if (!one_block && (root.form != Form::strided || root.stride_bytes < root.unit_bytes ||
                     root.stride_bytes > std::min(root.unit_bytes, cache_line_bytes / 2) * 4)) {
    return;
  }
  const auto in_memory = [&](int64_t length) {
    return one_block ? length : length / root.unit_bytes * root.stride_bytes;
  };
  const std::byte* const coming =
      memory_at(buffer, buffer.low + in_memory(begin)) + 2 * prefetch_ahead_bytes;
  for (int64_t at = 0, end = in_memory(bytes); at <= end; at += cache_line_bytes) {
    __builtin_prefetch(coming + at);
  }
}

bool BoundProgram::within_bounds(const TypedBuffer& buffer, const Descriptor& d, int64_t offset,
                                 int64_t first, int64_t count) const {
  const Interval touched = reach(binding_.program, d, first, count);
  return offset + touched.low >= buffer.low && offset + touched.high <= buffer.high;
}

}  // namespace stridepack::detail
