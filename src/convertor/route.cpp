#include "convertor/route.hpp"

#include <algorithm>
#include <cassert>

#include "compiler/reach.hpp"
#include "convertor/shares.hpp"
#include "kernels/cache.hpp"
#include "program/walk.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// From this many blocks on, a row's loop outweighs its start.
constexpr int64_t long_row_blocks = 8;

/// The body of a loop has its kernels in `route` already.
KernelPointer choose_kernel(const Route& route, const Descriptor& d) {
  const Binding& binding = route.binding();
  if (KernelPointer kernel = bind_permute(binding, d)) return kernel;
  if (KernelPointer kernel = bind_shuffle(binding, d)) return kernel;
  if (d.op == Op::elem) return bind_blocks(binding, d);
  if (KernelPointer kernel = bind_tiles(binding, d)) return kernel;
  const Kernel* const row = route.kernel(*d.body());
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
  Mover(const Job& job, std::byte* packed) : job_(job), packed_(packed) {}

  bool move_units(const Descriptor& d, int64_t offset, int64_t first, int64_t count) {
    const Kernel* kernel = job_.route->kernel(d);
    if (kernel == nullptr) return false;
    assert(job_.route->within_bounds(job_, d, offset, first, count));
    if (!kernel->move(memory_at(job_, offset), packed_, first, count)) return false;
    packed_ += count * d.unit_bytes;
    return true;
  }

  bool move_range(const Descriptor& d, int64_t offset, int64_t begin, int64_t end) {
    const Kernel* kernel = job_.route->kernel(d);
    if (kernel == nullptr || !kernel->move_range(memory_at(job_, offset), packed_, begin, end))
      return false;
    packed_ += end - begin;
    return true;
  }

  bool move_bytes(const Descriptor& /*d*/, int64_t offset, int64_t bytes) {
    assert(offset >= job_.low && offset + bytes <= job_.high);
    const auto [to, from] =
        to_and_from(job_.route->binding().direction, memory_at(job_, offset), packed_);
    job_.route->run_copy(bytes)(to, from, bytes);
    packed_ += bytes;
    return true;
  }

 private:
  const Job& job_;
  std::byte* packed_;
};

}  // namespace

Route::Route(const Binding& binding, int64_t item_bytes)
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

void Route::bind(const Descriptor& d, std::map<int64_t, const Descriptor*>& bound) {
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

void Route::move_piece(const Job& job, std::byte* packed, int64_t begin, int64_t end) const {
  Mover mover(job, packed);
  Walk(binding_.program, mover).range(*binding_.program.root, 0, begin, end);
}

void Route::move_on_threads(const Job& job, std::byte* packed, int64_t begin, int64_t end) const {
  const auto move_share = [&](int64_t from, int64_t to) {
    move_piece(job, packed + (from - begin), from, to);
    finish(to - from);
  };
  const int shares = useful_threads(job.threads, end - begin);
  if (shares == 1) {
    move_share(begin, end);
  } else {
    in_shares(shares, begin, end, grain_bytes_, move_share);
  }
}

void Route::prefetch(const Job& job, int64_t begin, int64_t bytes) const {
  const Descriptor& root = *binding_.program.root;
  const bool one_block = single_block(job) != nullptr;
  if (!one_block && (root.form != Form::strided || root.stride_bytes < root.unit_bytes ||
                     root.stride_bytes > std::min(root.unit_bytes, cache_line_bytes / 2) * 4)) {
    return;
  }
  const auto in_memory = [&](int64_t length) {
    return one_block ? length : length / root.unit_bytes * root.stride_bytes;
  };
  const std::byte* const coming =
      memory_at(job, job.low + in_memory(begin)) + 2 * prefetch_ahead_bytes;
  for (int64_t at = 0, end = in_memory(bytes); at <= end; at += cache_line_bytes) {
    __builtin_prefetch(coming + at);
  }
}

bool Route::within_bounds(const Job& job, const Descriptor& d, int64_t offset, int64_t first,
                          int64_t count) const {
  const Interval touched = reach(binding_.program, d, first, count);
  return offset + touched.low >= job.low && offset + touched.high <= job.high;
}

}  // namespace stridepack::detail
