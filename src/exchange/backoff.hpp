// The pause between two looks at something that another rank will do.
#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace stridepack::exchange {

/// Spins for a while and then yields, in case the other rank needs this core. It spins for a small
/// share of the time that the last yield took, or for longer if nobody took the core. So ranks that
/// crowd a core take turns quickly, and one that is alone or beside a busy program rarely yields.
class Backoff {
 public:
  void pause() {
    if (++polls_ % polls_per_look != 0) return relax();
    const Clock::time_point now = Clock::now();
    if (polls_ == polls_per_look) since_ = now;
    Clock::duration& patience = patience_of_thread();
    if (now - since_ < patience) return;
    std::this_thread::yield();
    since_ = Clock::now();
    const Clock::duration away = since_ - now;
    patience = std::min(away < min_switch_time ? 2 * patience + away : away / 16, max_patience);
  }

  /// True for a small share of the pauses, and not for the first ones: time for a slower check.
  [[nodiscard]] bool is_due() const { return polls_ % polls_per_look == 0; }

 private:
  using Clock = std::chrono::steady_clock;

  // Set by halos on 2 and 8 ranks of a 2-core Zen 5, alone and beside a compiler.
  static constexpr unsigned polls_per_look = 32;
  static constexpr Clock::duration min_switch_time = std::chrono::microseconds(2);
  static constexpr Clock::duration max_patience = std::chrono::microseconds(200);

  static Clock::duration& patience_of_thread() {
    static thread_local Clock::duration patience{};
    return patience;
  }

  static void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }

  unsigned polls_ = 0;
  Clock::time_point since_;
};

template <class Condition>
void wait_until(const Condition& holds) {
  for (Backoff backoff; !holds();) backoff.pause();
}

}  // namespace stridepack::exchange
