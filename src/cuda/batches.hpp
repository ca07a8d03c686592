// Which words each thread moves. A thread starts all loads of its batch before its first store, to
// cover the latency of memory.
#pragma once

#include <algorithm>

#include "base/arithmetic.hpp"
#include "cuda/divisor.hpp"

namespace stridepack::detail::gpu {

/// `count` words from `first`, a step apart.
template <class Index>
struct Batch {
  Index first = 0;
  int count = 0;
};

/// The words are cut into runs, and each run into groups of a step times a batch. A group has a
/// thread for each word of its first step. So neighbouring threads move neighbouring words, and no
/// batch leaves its run.
template <class Index>
class Batches {
 public:
  Batches() = default;
  Batches(int64_t first_word, int64_t runs, int64_t run_words, int64_t step, int batch)
      : first_word_(static_cast<Index>(first_word)),
        run_words_(static_cast<Index>(run_words)),
        step_(static_cast<Index>(step)),
        by_step_(step) {
    const int64_t groups = run_words / step / batch;
    const int64_t run_threads = groups * step + std::min(step, run_words - groups * batch * step);
    threads_ = static_cast<Index>(runs * run_threads);
    run_threads_ = static_cast<Index>(run_threads);
    by_run_threads_ = Divisor<Index>(run_threads);
  }

  [[nodiscard]] constexpr Index threads() const { return threads_; }
  [[nodiscard]] constexpr Index step() const { return step_; }

  /// `batch` is as it was given to the constructor.
  template <int batch>
  STRIDEPACK_PORTABLE Batch<Index> of(uint32_t block, uint32_t thread) const {
    const Index number = Index{block} * block_threads + thread;
    if (number >= threads_) return {};
    if constexpr (batch == 1) return {first_word_ + number, 1};
    const Index run = by_run_threads_.quotient(number);
    Index within = number - run * run_threads_;
    within += by_step_.quotient(within) * step_ * (batch - 1);
    const Index more = by_step_.quotient(run_words_ - 1 - within);
    return {first_word_ + run * run_words_ + within,
            more < batch ? static_cast<int>(more) + 1 : batch};
  }

 private:
  Index first_word_ = 0;
  Index threads_ = 0;
  Index run_words_ = 0;
  Index run_threads_ = 0;
  Index step_ = 0;
  Divisor<Index> by_run_threads_;
  Divisor<Index> by_step_;
};

}  // namespace stridepack::detail::gpu
