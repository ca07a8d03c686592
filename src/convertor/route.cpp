#include "convertor/route.hpp"

#include <algorithm>
#include <cassert>
#include <exception>
#include <string_view>
#include <thread>

#include "compiler/reach.hpp"
#include "program/walk.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// Starting a thread takes about as long as moving half of this.
constexpr int64_t min_bytes_per_thread = int64_t{1} << 20;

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
    assert(within_bounds(offset, reach(job_.route->binding().program, d, first, count)));
    if (!kernel->move(memory(offset), packed_, first, count)) return false;
    packed_ += count * d.unit_bytes;
    return true;
  }

  bool move_bytes(int64_t offset, int64_t bytes) {
    assert(within_bounds(offset, {0, bytes}));
    const auto [to, from] = to_and_from(job_.route->binding().direction, memory(offset), packed_);
    job_.route->run_copy()(to, from, bytes);
    packed_ += bytes;
    return true;
  }

 private:
  /// By way of an integer, since the origin of absolute addresses is null.
  [[nodiscard]] std::byte* memory(int64_t offset) const {
    return reinterpret_cast<std::byte*>(job_.origin + offset);
  }

  [[maybe_unused, nodiscard]] bool within_bounds(int64_t offset, Interval touched) const {
    return offset + touched.low >= job_.low && offset + touched.high <= job_.high;
  }

  const Job& job_;
  std::byte* packed_;
};

}  // namespace

Route::Route(const Binding& binding, int64_t item_bytes)
    : binding_(binding), kernels_(binding.program.root->length) {
  for (int64_t i = std::ssize(kernels_) - 1; i >= 0; --i) {
    const Descriptor& d = binding.program.root[i];
    if (d.op == Op::end_loop) continue;
    kernels_[i] = choose_kernel(binding, d, d.op == Op::loop ? kernel(*d.body()) : nullptr);
  }
  const Descriptor& root = *binding.program.root;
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
  int64_t shares =
      binding_.in_order ? 1 : std::min<int64_t>(job.threads, (end - begin) / min_bytes_per_thread);
  const int64_t unit_bytes = binding_.program.root->unit_bytes;
  std::vector<std::jthread> threads;
  try {
    for (; shares > 1; --shares) {
      int64_t cut = end - (end - begin) / shares;
      if (unit_bytes <= (end - cut) / 4) cut -= cut % unit_bytes;
      threads.emplace_back([=, this, &job] { move_here(job, packed + (cut - begin), cut, end); });
      end = cut;
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // No more threads are to be had, so this one takes the rest.
  }
  move_here(job, packed, begin, end);
}

}  // namespace stridepack::detail
