// A program with its kernels bound, ready to move any range of the stream.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "base/arithmetic.hpp"
#include "engine/kernel.hpp"
#include "stridepack/convertor.hpp"

namespace stridepack::detail {

/// By way of an integer, since the origin of absolute addresses is null.
inline std::byte* memory_at(const TypedBuffer& buffer, std::int64_t offset) {
  return reinterpret_cast<std::byte*>(buffer.origin + offset);
}

class BoundProgram {
 public:
  /// It refers to the binding's program, which must outlive it.
  BoundProgram(const Binding& binding, std::int64_t item_bytes);

  /// Moves the whole stream of `count` items, which is not empty. Where one call of a kernel can do
  /// that, it skips the walk, which is most of the cost of a small message.
  [[gnu::always_inline]] static void move_all(const TypedBuffer& buffer, std::byte* packed,
                                              std::int64_t count) {
    const BoundProgram& program = *buffer.program;
    if (buffer.threads == 1 && program.item_kernel_ != nullptr &&
        program.item_kernel_->move(memory_at(buffer, program.first_offset_), packed, 0,
                                   count * program.units_per_item_)) {
      assert(program.within_bounds(buffer, *program.binding_.program.root, program.first_offset_, 0,
                                   count * program.units_per_item_));
      program.finish(buffer.size);
      return;
    }
    // A copy, so that the way above can keep the buffer in registers.
    move(TypedBuffer(buffer), packed, 0, buffer.size);
  }

  /// Moves the bytes of the stream from `begin` to before `end`, which start at `packed`.
  static void move(const TypedBuffer& buffer, std::byte* packed, std::int64_t begin,
                   std::int64_t end) {
    if (begin == end) return;
    if (buffer.threads > 1) [[unlikely]] {
      buffer.program->move_on_threads(buffer, packed, begin, end);
    } else {
      buffer.program->move_piece(buffer, packed, begin, end);
      buffer.program->finish(end - begin);
    }
  }

  /// Like `move`, but on this thread, for a range that is not empty, and `finish` must follow.
  void move_piece(const TypedBuffer& buffer, std::byte* packed, std::int64_t begin,
                  std::int64_t end) const;
  /// Ends some calls of `move_piece`, which together moved `bytes`.
  void finish(std::int64_t bytes) const {
    if (bytes >= binding_.streamed_bytes) [[unlikely]] {
      finish_streaming();
    }
  }

  /// Starts to fetch the memory a little after some bytes of the stream, if it is read densely.
  /// The kernels for such layouts leave that to the hardware, which pauses whenever they do.
  void prefetch(const TypedBuffer& buffer, std::int64_t begin, std::int64_t bytes) const;

  /// Null if the descriptor is walked.
  [[nodiscard]] const Kernel* kernel(const Descriptor& d) const {
    return kernels_[&d - binding_.program.root].get();
  }
  /// The length of piece, from `wanted` up, that suits the kernels.
  [[nodiscard]] std::int64_t piece_bytes(std::int64_t wanted) const {
    return std::min(divide_up(wanted, grain_bytes_) * grain_bytes_, max_piece_bytes);
  }
  /// Whether some units of `d`, with unit 0 at `offset`, lie within the buffer's true bounds.
  [[nodiscard]] bool within_bounds(const TypedBuffer& buffer, const Descriptor& d,
                                   std::int64_t offset, std::int64_t first,
                                   std::int64_t count) const;
  /// For the parts of blocks.
  [[nodiscard]] RunCopy run_copy(std::int64_t bytes) const {
    return bytes < binding_.streamed_bytes ? run_copy_ : streaming_run_copy_;
  }
  [[nodiscard]] const Binding& binding() const { return binding_; }

 private:
  /// `bound` has the first loop over each body so far, by the table of its members.
  void bind(const Descriptor& d, std::map<std::int64_t, const Descriptor*>& bound);
  void move_on_threads(const TypedBuffer& buffer, std::byte* packed, std::int64_t begin,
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

/// The memory of a buffer if it is one block in stream order, and otherwise null.
inline std::byte* single_block(const TypedBuffer& buffer) {
  const Descriptor& root = *buffer.program->binding().program.root;
  return root.op == Op::elem && root.units == 1 ? memory_at(buffer, buffer.low) : nullptr;
}

}  // namespace stridepack::detail
