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
  explicit Route(const Binding& binding);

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
  [[nodiscard]] const Binding& binding() const { return binding_; }

 private:
  void move_here(const Job& job, std::byte* packed, std::int64_t begin, std::int64_t end) const;
  void move_on_threads(const Job& job, std::byte* packed, std::int64_t begin,
                       std::int64_t end) const;

  Binding binding_;
  std::vector<KernelPointer> kernels_;
};

}  // namespace stridepack::detail
