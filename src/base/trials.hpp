// Which of two ways to do a recurring job is the faster, found by timing both now and then.
#pragma once

#include <algorithm>
#include <atomic>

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

}  // namespace stridepack::detail
