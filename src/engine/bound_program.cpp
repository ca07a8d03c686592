#include "engine/bound_program.hpp"

#include <algorithm>

namespace stridepack::detail {
namespace {

using std::int64_t;

/// From this many blocks on, a row's loop outweighs its start.
constexpr int64_t long_row_blocks = 8;

}  // namespace

BoundProgram::BoundProgram(const Binding& binding, int64_t item_bytes)
    : binding_(binding), kernels_(binding.program.root->length) {
  const Descriptor& root = *binding.program.root;
  if (root.unit_bytes <= cached_piece_bytes) grain_bytes_ = root.unit_bytes;
  std::map<int64_t, const Descriptor*> bound;
  bind(root, bound);

  if (item_bytes % root.unit_bytes != 0) return;
  item_kernel_ = {kernel(root), item_bytes / root.unit_bytes, root.displacement_bytes};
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
  if (const auto& kernel = *kernel_of(&d) = choose_kernel(d)) {
    grain_bytes_ = std::max(grain_bytes_, kernel->grain_bytes());
  }
}

/// The body of a loop has its kernels already.
KernelPointer BoundProgram::choose_kernel(const Descriptor& d) const {
  if (KernelPointer bound = bind_permute(binding_, d)) return bound;
  if (KernelPointer bound = bind_shuffle(binding_, d)) return bound;
  if (d.op == Op::elem) return bind_blocks(binding_, d);
  if (KernelPointer bound = bind_tiles(binding_, d)) return bound;
  const Kernel* const row = kernel(*d.body());
  if (KernelPointer bound = bind_permuted_rows(binding_, d, row)) return bound;
  if (KernelPointer bound = bind_shuffled_rows(binding_, d, row)) return bound;
  KernelPointer plain = bind_rows(binding_, d);
  if (!plain || (d.body()->units < long_row_blocks && d.units >= 2 * long_row_blocks)) {
    if (KernelPointer records = bind_records(binding_, d)) plain = std::move(records);
  }
  return with_sparse(binding_, d, std::move(plain));
}

}  // namespace stridepack::detail
