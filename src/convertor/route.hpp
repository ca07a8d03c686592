// A program with its kernels bound, ready to move any range of the stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "convertor/kernel.hpp"
#include "stridepack/convertor.hpp"

namespace stridepack::detail {

class Route {
 public:
  /// The program must outlive the route.
  Route(const Binding& binding, std::int64_t item_bytes);

  /// The short way for small messages: moves `count` items from the start of the stream if one
  /// call of a kernel can. Otherwise it returns false, having done nothing.
  bool move_items(std::uintptr_t origin, std::byte* packed, std::int64_t count) const {
    return item_kernel_ != nullptr &&
           item_kernel_->move(reinterpret_cast<std::byte*>(origin + first_offset_), packed, 0,
                              count * units_per_item_);
  }

  /// Moves the bytes of the stream from `begin` to before `end`, which start at `packed`.
  static void move(const Job& job, std::byte* packed, std::int64_t begin, std::int64_t end) {
    if (begin == end) return;
    if (job.threads > 1) [[unlikely]] {
      job.route->move_on_threads(job, packed, begin, end);
    } else {
      job.route->move_here(job, packed, begin, end);
    }
  }

  /// Null if the descriptor is walked.
  [[nodiscard]] const Kernel* kernel(const Descriptor& d) const {
    return kernels_[&d - binding_.program.root].get();
  }
  /// For the parts of blocks.
  [[nodiscard]] RunCopy run_copy() const { return run_copy_; }
  [[nodiscard]] const Binding& binding() const { return binding_; }

 private:
  void move_here(const Job& job, std::byte* packed, std::int64_t begin, std::int64_t end) const;
  void move_on_threads(const Job& job, std::byte* packed, std::int64_t begin,
                       std::int64_t end) const;

  const Kernel* item_kernel_ = nullptr;
  std::int64_t units_per_item_ = 0;
  std::int64_t first_offset_ = 0;
  Binding binding_;
  RunCopy run_copy_ = detail::run_copy();
  std::vector<KernelPointer> kernels_;
};

}  // namespace stridepack::detail
