#include "convertor/route.hpp"

#include <algorithm>
#include <cassert>
#include <string_view>

#include "compiler/reach.hpp"
#include "convertor/shares.hpp"
#include "kernels/cache.hpp"
#include "program/walk.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// From this many blocks on, a row's loop outweighs its start.
constexpr int64_t long_row_blocks = 8;

/// `inner` is the kernel of a loop's first member.
KernelPointer choose_kernel(const Binding& binding, const Descriptor& d, const Kernel* inner) {
  if (KernelPointer kernel = bind_shuffle(binding, d)) return kernel;
  if (d.op == Op::elem) return bind_blocks(binding, d);
  if (KernelPointer kernel = bind_tiles(binding, d)) return kernel;
  const bool long_rows = d.members() == 1 && d.body()->units >= long_row_blocks;
  if (long_rows && inner != nullptr && inner->name() == std::string_view("shuffle")) return nullptr;
  KernelPointer rows = bind_rows(binding, d);
  if (rows && (long_rows || d.units < 2 * long_row_blocks)) return rows;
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

  bool move_bytes(const Descriptor& /*d*/, int64_t offset, int64_t bytes) {
    assert(offset >= job_.low && offset + bytes <= job_.high);
    const auto [to, from] =
        to_and_from(job_.route->binding().direction, memory_at(job_, offset), packed_);
    job_.route->run_copy()(to, from, bytes);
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
  int64_t grain = root.unit_bytes <= min_piece_bytes ? root.unit_bytes : 1;
  for (int64_t i = std::ssize(kernels_) - 1; i >= 0; --i) {
    const Descriptor& d = binding.program.root[i];
    if (d.op == Op::end_loop) continue;
    kernels_[i] = choose_kernel(binding, d, d.op == Op::loop ? kernel(*d.body()) : nullptr);
    if (kernels_[i]) grain = std::max(grain, kernels_[i]->grain_bytes());
  }
  piece_bytes_ = std::min(((min_piece_bytes - 1) / grain + 1) * grain, max_piece_bytes);

  if (item_bytes % root.unit_bytes != 0) return;
  item_kernel_ = kernel(root);
  units_per_item_ = item_bytes / root.unit_bytes;
  first_offset_ = root.displacement_bytes;
}

void Route::move_here(const Job& job, std::byte* packed, int64_t begin, int64_t end) const {
  Mover mover(job, packed);
  Walk(binding_.program, mover).range(*binding_.program.root, 0, begin, end);
}

void Route::move_on_threads(const Job& job, std::byte* packed, int64_t begin, int64_t end) const {
  const int shares = binding_.in_order ? 1 : useful_threads(job.threads, end - begin);
  if (shares == 1) {
    move_here(job, packed, begin, end);
    return;
  }
  in_shares(shares, begin, end, piece_bytes_,
            [&](int64_t from, int64_t to) { move_here(job, packed + (from - begin), from, to); });
}

bool Route::within_bounds(const Job& job, const Descriptor& d, int64_t offset, int64_t first,
                          int64_t count) const {
  const Interval touched = reach(binding_.program, d, first, count);
  return offset + touched.low >= job.low && offset + touched.high <= job.high;
}

}  // namespace stridepack::detail
