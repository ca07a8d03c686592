// Packing into memory that another core holds, and unpacking from it.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "base/trials.hpp"

namespace stridepack::detail {

/// A fragment in shared memory, and private room for as many bytes.
struct SharedFragment {
  /// Calls `move(own)`, which packs into it or unpacks from it.
  template <class Move>
  void bounce(const Move& move) const {
    if (!packs) std::copy_n(shared, bytes, own);
    move(own);
    if (packs) std::copy_n(own, bytes, shared);
  }

  bool packs;
  std::byte* shared;
  std::byte* own;
  std::int64_t bytes;
};

/// Decides whether fragments are moved in place or by way of their private room.
///
/// Their cache lines are held by another core. If that core is far away, `memcpy` takes them over
/// up to three times as fast as a kernel does. If it is near, the copy is a loss. Which holds
/// depends on the processor, the kernel and where the ranks run at the moment.
class BounceTrials {
 public:
  /// Calls `move` once, with either of the fragment's addresses.
  template <class Move>
  void run(const SharedFragment& fragment, const Move& move) {
    constexpr auto relaxed = std::memory_order_relaxed;
    const auto move_by = [&](bool bounces) {
      bounces ? fragment.bounce(move) : move(fragment.shared);
    };
    const int turn = turn_.load(relaxed);
    turn_.store(turn + 1 == jobs_per_trial ? 0 : turn + 1, relaxed);
    if (turn < jobs_per_trial - 2 || fragment.bytes == 0) return move_by(lead_.first_leads());

    const bool bounces = turn == jobs_per_trial - 2;
    const auto start = std::chrono::steady_clock::now();
    move_by(bounces);
    // The stores must have left this core.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    const std::chrono::duration<float, std::nano> time = std::chrono::steady_clock::now() - start;
    const float ns_per_byte = time.count() / static_cast<float>(fragment.bytes);
    if (bounces) {
      bounced_ns_per_byte_.store(ns_per_byte, relaxed);
    } else {
      lead_.count(bounced_ns_per_byte_.load(relaxed) * min_gain < ns_per_byte);
    }
  }

 private:
  /// A bounce also costs cache and bandwidth outside its own time. Set by 64 MiB of rows on a
  /// Zen 5.
  static constexpr float min_gain = 1.15F;

  std::atomic<int> turn_ = 0;
  std::atomic<float> bounced_ns_per_byte_ = 0;
  Lead lead_;
};

}  // namespace stridepack::detail
