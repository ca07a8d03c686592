// A program with its kernels bound, ready to move any range of the stream.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "convertor/kernel.hpp"
#include "datatype/arithmetic.hpp"
#include "stridepack/convertor.hpp"

namespace stridepack::detail {

/// By way of an integer, since the origin of absolute addresses is null.
inline std::byte* memory_at(const Job& job, std::int64_t offset) {
  return reinterpret_cast<std::byte*>(job.origin + offset);
}

class Route {
 public:
  /// The program must outlive the route.
  Route(const Binding& binding, std::int64_t item_bytes);

  /// Moves the whole stream of `count` items, which is not empty. Where one call of a kernel can do
  /// that, it skips the walk, which is most of the cost of a small message.
  [[gnu::always_inline]] static void move_all(const Job& job, std::byte* packed,
                                              std::int64_t count) {
    const Route& route = *job.route;
    if (job.threads == 1 && route.item_kernel_ != nullptr &&
        route.item_kernel_->move(memory_at(job, route.first_offset_), packed, 0,
                                 count * route.units_per_item_)) {
      assert(route.within_bounds(job, *route.binding_.program.root, route.first_offset_, 0,
                                 count * route.units_per_item_));
      route.finish(job.size);
      return;
    }
    // A copy, so that the way above can keep the job in registers.
    move(Job(job), packed, 0, job.size);
  }

  /// Moves the bytes of the stream from `begin` to before `end`, which start at `packed`.
  static void move(const Job& job, std::byte* packed, std::int64_t begin, std::int64_t end) {
    if (begin == end) return;
    if (job.threads > 1) [[unlikely]] {
      job.route->move_on_threads(job, packed, begin, end);
    } else {
      job.route->move_piece(job, packed, begin, end);
      job.route->finish(end - begin);
    }
  }

  /// Like `move`, but on this thread, for a range that is not empty, and `finish` must follow.
  void move_piece(const Job& job, std::byte* packed, std::int64_t begin, std::int64_t end) const;
  /// Ends some calls of `move_piece`, which together moved `bytes`.
  void finish(std::int64_t bytes) const {
    if (bytes >= binding_.streamed_bytes) [[unlikely]] {
      finish_streaming();
    }
  }

  /// Starts to fetch the memory a little after some bytes of the stream, if it is read densely.
  /// The kernels for such layouts leave that to the hardware, which pauses whenever they do.
  void prefetch(const Job& job, std::int64_t begin, std::int64_t bytes) const;

  /// Null if the descriptor is walked.
  [[nodiscard]] const Kernel* kernel(const Descriptor& d) const {
    return kernels_[&d - binding_.program.root].get();
  }
  /// The length of piece, from `wanted` up, that suits the kernels.
  [[nodiscard]] std::int64_t piece_bytes(std::int64_t wanted) const {
    return std::min(divide_up(wanted, grain_bytes_) * grain_bytes_, max_piece_bytes);
  }
  /// Whether some units of `d`, with unit 0 at `offset`, lie within the job's true bounds.
  [[nodiscard]] bool within_bounds(const Job& job, const Descriptor& d, std::int64_t offset,
                                   std::int64_t first, std::int64_t count) const;
  /// For the parts of blocks.
  [[nodiscard]] RunCopy run_copy(std::int64_t bytes) const {
    return bytes < binding_.streamed_bytes ? run_copy_ : streaming_run_copy_;
  }
  [[nodiscard]] const Binding& binding() const { return binding_; }

 private:
  /// `bound` has the first loop over each body so far, by the table of its members.
  void bind(const Descriptor& d, std::map<std::int64_t, const Descriptor*>& bound);
  void move_on_threads(const Job& job, std::byte* packed, std::int64_t begin,
                       std::int64_t end) const;

  const Kernel* item_kernel_ = nullptr;
  std::int64_t units_per_item_ = 0;
  std::int64_t first_offset_ = 0;
  std::int64_t grain_bytes_ = 1;
  Binding binding_;
  RunCopy run_copy_ = detail::run_copy();
  RunCopy streaming_run_copy_ = streaming_run_copy();
  std::vector<std::shared_ptr<const Kernel>> kernels_;
};

/// The memory of a job if it is one block in stream order, and otherwise null.
inline std::byte* single_block(const Job& job) {
  const Descriptor& root = *job.route->binding().program.root;
  return root.op == Op::elem && root.units == 1 ? memory_at(job, job.low) : nullptr;
}

}  // namespace stridepack::detail
