// The pause between two looks at something that another rank will do.
#pragma once

#include <thread>

namespace stridepack::exchange {

/// Spins for about a microsecond at a time and then yields, in case that rank needs this core.
class Backoff {
 public:
  /// Returns whether it yielded.
  bool pause() {
    if (++polls_ % polls_per_yield == 0) {
      std::this_thread::yield();
      return true;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
    return false;
  }

 private:
  /// Set by halos on 2 and 8 ranks of a 2-core Zen 5.
  static constexpr unsigned polls_per_yield = 48;

  unsigned polls_ = 0;
};

}  // namespace stridepack::exchange
