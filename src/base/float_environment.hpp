// Keeping the caller's floating-point settings away from results.
#pragma once

#include <cfenv>
#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace stridepack::detail {

/// While it lives, this thread rounds to nearest, keeps subnormals and NaN payloads, and traps
/// nothing. Compilers move arithmetic across such a change, so it guards only indirect calls.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;

#ifdef __x86_64__
  // Writing the register is slow, and seldom needed.
  DefaultFloatEnvironment() {
    if (differs()) _mm_setcsr(_MM_MASK_MASK);
  }
  ~DefaultFloatEnvironment() {
    if (differs()) _mm_setcsr(saved_);
  }

 private:
  [[nodiscard]] bool differs() const { return (saved_ & ~_MM_EXCEPT_MASK) != _MM_MASK_MASK; }

  std::uint32_t saved_ = _mm_getcsr();
#elif defined(__aarch64__)
  // glibc's `fesetenv` would keep the bit that drops NaN payloads.
  DefaultFloatEnvironment() {
    asm volatile("mrs %0, fpcr" : "=r"(saved_));
    if (saved_ != 0) asm volatile("msr fpcr, xzr" : : : "memory");
  }
  ~DefaultFloatEnvironment() {
    if (saved_ != 0) asm volatile("msr fpcr, %0" : : "r"(saved_) : "memory");
  }

 private:
  std::uint64_t saved_;
#else
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
#endif
};

}  // namespace stridepack::detail
