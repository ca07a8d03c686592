// A program with a kernel chosen for each descriptor, in one direction.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "base/arithmetic.hpp"
#include "engine/kernel.hpp"

namespace stridepack::detail {

/// The kernel of the root, if each item is a whole number of its units.
struct ItemKernel {
  const Kernel* kernel = nullptr;
  std::int64_t units = 0;   ///< In one item.
  std::int64_t offset = 0;  ///< Of unit 0.
};

class BoundProgram {
 public:
  /// It refers to the binding's program, which must outlive it.
  BoundProgram(const Binding& binding, std::int64_t item_bytes);

  [[nodiscard]] const ProgramView& view() const { return binding_.program; }
  [[nodiscard]] const Descriptor& root() const { return *binding_.program.root; }
  [[nodiscard]] Direction direction() const { return binding_.direction; }

  [[nodiscard]] const ItemKernel& item_kernel() const { return item_kernel_; }
  /// Null if the descriptor is walked.
  [[nodiscard]] const Kernel* kernel(const Descriptor& d) const {
    return kernels_[&d - binding_.program.root].get();
  }
  /// The length of piece, from `wanted` up, that suits the kernels.
  [[nodiscard]] std::int64_t piece_bytes(std::int64_t wanted) const {
    return std::min(divide_up(wanted, grain_bytes_) * grain_bytes_, max_piece_bytes);
  }
  [[nodiscard]] std::int64_t grain_bytes() const { return grain_bytes_; }
  /// Whether a move of this length may use streaming stores.
  [[nodiscard]] bool streams(std::int64_t bytes) const { return bytes >= binding_.streamed_bytes; }
  /// For the parts of blocks.
  [[nodiscard]] RunCopy run_copy(std::int64_t bytes) const {
    return streams(bytes) ? streaming_run_copy_ : run_copy_;
  }

 private:
  /// `bound` has the first loop over each body so far, by the table of its members.
  void bind(const Descriptor& d, std::map<std::int64_t, const Descriptor*>& bound);
  [[nodiscard]] KernelPointer choose_kernel(const Descriptor& d) const;

  ItemKernel item_kernel_;
  std::int64_t grain_bytes_ = 1;
  Binding binding_;
  RunCopy run_copy_ = detail::run_copy();
  RunCopy streaming_run_copy_ = streaming_run_copy();
  std::vector<std::shared_ptr<const Kernel>> kernels_;
};

}  // namespace stridepack::detail
