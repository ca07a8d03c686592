// Which of two ways to do a recurring job is the faster, found by timing both now and then.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>

namespace stridepack::detail {

/// A trial is made once in so many jobs. It is a prime, so that trials fall on all parts of a
/// cycle.
inline constexpr int jobs_per_trial = 61;

/// The outcome of the trials so far. It guides a choice of speed only, so updates that race may be
/// lost.
class Lead {
 public:
  [[nodiscard]] bool first_leads() const { return lead_.load(std::memory_order_relaxed) >= 0; }
  void count(bool first_won) {
    const int lead = lead_.load(std::memory_order_relaxed) + (first_won ? 1 : -1);
    lead_.store(std::clamp(lead, -max_lead, max_lead - 1), std::memory_order_relaxed);
  }

 private:
  /// One trial that was disturbed does not overturn a lead.
  static constexpr int max_lead = 2;

  std::atomic<int> lead_ = 0;
};

/// Decides whether a fragment in shared memory is moved by way of a private copy.
///
/// Its cache lines are held by another core. If that core is far away, `memcpy` takes them over up
/// to three times as fast as a kernel does. If it is near, the copy is a loss. Which holds depends
/// on the processor, the kernel and where the ranks run at the moment.
class BounceTrials {
 public:
  /// Calls `move(bounces)` once, for a fragment of `bytes`.
  template <class Move>
  void run(std::int64_t bytes, const Move& move) {
    constexpr auto relaxed = std::memory_order_relaxed;
    const int turn = turn_.load(relaxed);
    turn_.store(turn + 1 == jobs_per_trial ? 0 : turn + 1, relaxed);
    if (turn < jobs_per_trial - 2) return move(lead_.first_leads());

    const bool bounces = turn == jobs_per_trial - 2;
    const auto start = std::chrono::steady_clock::now();
    move(bounces);
    // The stores must have left this core.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    const std::chrono::duration<float, std::nano> time = std::chrono::steady_clock::now() - start;
    const float ns_per_byte = time.count() / static_cast<float>(bytes);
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
