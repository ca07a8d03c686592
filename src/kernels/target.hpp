// Which instruction sets the kernels are compiled for, and the choice among them. A kernel's source
// includes this before any Highway header. If it gains from AVX-512, it first defines
// STRIDEPACK_WITH_AVX512. The others run their AVX2 code on that instruction set.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

// AVX-512 is Highway's AVX3_DL: Ice Lake, Zen 4 and later. Earlier processors have no byte
// permutes, which bring most of the gain.
#ifdef STRIDEPACK_WITH_AVX512
#define HWY_WANT_AVX3_DL
#define STRIDEPACK_AVX512_TARGET HWY_AVX3_DL
#else
#define STRIDEPACK_AVX512_TARGET 0
#endif

// The kernels are bound by loads and stores, so these targets would only repeat the code of the one
// below them. SVE's vectors have no fixed size, and can't be kept in arrays. Better targets have
// lower bits, so the differences cover the rest above AVX2, and all of Arm's above NEON.
#define HWY_DISABLED_TARGETS \
  (HWY_SSE4 | (HWY_AVX2 - 1 - STRIDEPACK_AVX512_TARGET) | (HWY_NEON - HWY_SVE2_128) | HWY_RVV)
#include <hwy/targets.h>

namespace stridepack::detail {

/// The Highway target in use. Throws `invalid_argument` if STRIDEPACK_ISA names no usable one.
std::int64_t chosen_target();

/// The best entry of a table made by HWY_EXPORT, up to the target in use. Highway's own choice is
/// left alone, since other users of Highway in the process share it. Static, since sources differ
/// in their targets. Unless it is inlined, `hwy::ChosenTarget::GetIndex` would be one source's.
template <class Function, std::size_t size>
static Function dispatch(const Function (&table)[size]) {
  const std::int64_t allowed = ~(chosen_target() - 1);
  const auto entries = static_cast<std::uint64_t>(
      (HWY_CHOSEN_TARGET_SHIFT(allowed) | HWY_CHOSEN_TARGET_MASK_SCALAR) &
      HWY_CHOSEN_TARGET_MASK_TARGETS);
  return table[size == 1 ? 0 : std::countr_zero(entries)];
}

}  // namespace stridepack::detail

#define STRIDEPACK_DISPATCH(function) ::stridepack::detail::dispatch(HWY_DISPATCH_TABLE(function))
