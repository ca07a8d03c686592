// Which instruction sets the kernels are compiled for, and the choice among them. A kernel's source
// includes this before any Highway header.
#pragma once

#include <cstddef>
#include <cstdint>

// The kernels are bound by loads and stores, so these targets would only repeat the code of the one
// below them. SVE's vectors have no fixed size, and can't be kept in arrays. Better targets have
// lower bits, so the differences cover all above AVX2, and all of Arm's above NEON.
#define HWY_DISABLED_TARGETS (HWY_SSE4 | (HWY_AVX2 - 1) | (HWY_NEON - HWY_SVE2_128) | HWY_RVV)
#include <hwy/targets.h>

namespace stridepack::detail {

/// The Highway target in use. Throws `invalid_argument` if STRIDEPACK_ISA names no usable one.
std::int64_t chosen_target();

/// The entry of a table made by HWY_EXPORT. Highway's own choice is left alone, since other users
/// of Highway in the process share it.
template <class Function, std::size_t size>
Function dispatch(const Function (&table)[size]) {
  hwy::ChosenTarget chosen;
  chosen.Update(chosen_target());
  return table[size == 1 ? 0 : chosen.GetIndex()];
}

}  // namespace stridepack::detail

#define STRIDEPACK_DISPATCH(function) ::stridepack::detail::dispatch(HWY_DISPATCH_TABLE(function))
