#include "kernels/copy/permute.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#define STRIDEPACK_WITH_AVX512
#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy/permute.cpp"
#include <hwy/foreach_target.h>

#include "kernels/widths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_AVX3_DL
Permutes choose_permutes(Direction /*direction*/, const PermutePlan& /*plan*/) { return {}; }
#else

/// Unsigned, since what is prefetched may lie anywhere.
using Distance = std::uintptr_t;

// Highway 1.0.3 has no permute of bytes, nor a mask from an integer.

template <int64_t width>
HWY_INLINE __m512i load_masked(const std::byte* from, std::uint64_t mask) {
  if constexpr (width == permute_bytes) return _mm512_maskz_loadu_epi8(mask, from);
  return _mm512_castsi256_si512(_mm256_maskz_loadu_epi8(static_cast<__mmask32>(mask), from));
}

template <int64_t width>
HWY_INLINE void store_masked(std::byte* to, std::uint64_t mask, __m512i bytes) {
  if constexpr (width == permute_bytes) {
    _mm512_mask_storeu_epi8(to, mask, bytes);
  } else {
    _mm256_mask_storeu_epi8(to, static_cast<__mmask32>(mask), _mm512_castsi512_si256(bytes));
  }
}

/// The steps of a plan, held in registers. Their windows are `memory_width` and `packed_width`
/// long.
template <Direction direction, int count, int64_t memory_width = permute_bytes,
          int64_t packed_width = permute_bytes>
class Steps {
 public:
  explicit HWY_INLINE Steps(const PermutePlan& plan) {
    for (int i = 0; i < count; ++i) {
      memory_[i] = plan.steps[i].memory;
      packed_[i] = plan.steps[i].packed;
      indices_[i] = _mm512_loadu_si512(plan.steps[i].indices.data());
    }
  }

  /// Leaves out all but the first `units` of a group: the highest bytes, or in the memory of a
  /// descending run the lowest.
  HWY_INLINE void keep_first(const PermutePlan& plan, int64_t units) {
    if (count > 1) return;
    std::uint64_t& mask = memory_[0].mask;
    const int64_t left_out = (plan.units - units) * std::abs(plan.stride_bytes);
    mask &= plan.stride_bytes < 0 ? ~std::uint64_t{0} << left_out
                                  : ~std::uint64_t{0} >> (std::countl_zero(mask) + left_out);
    packed_[0].mask = _bzhi_u64(packed_[0].mask, units * plan.unit_bytes);
  }

  /// Moves one group, and prefetches the one that lies `ahead_bytes` further in memory. Masked
  /// accesses don't set off a Zen 5's own prefetcher, and would take twice as long from memory.
  HWY_INLINE void move(std::byte* memory, std::byte* packed, Distance ahead_bytes) const {
    constexpr auto widths = to_and_from(direction, memory_width, packed_width);
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) {
      std::byte* const in_memory = memory + memory_[i].offset;
      std::byte* const in_stream = count == 1 ? packed : packed + packed_[i].offset;
      __builtin_prefetch(
          reinterpret_cast<void*>(reinterpret_cast<Distance>(in_memory) + ahead_bytes));
      __builtin_prefetch(in_stream + groups_ahead * permute_bytes);
      const auto [to, from] = to_and_from(direction, in_memory, in_stream);
      const auto [to_mask, from_mask] = to_and_from(direction, memory_[i].mask, packed_[i].mask);
      const __m512i loaded = load_masked<widths.second>(from, from_mask);
      store_masked<widths.first>(to, to_mask, _mm512_permutexvar_epi8(indices_[i], loaded));
    }
  }

 private:
  std::array<MaskedWindow, count> memory_;
  std::array<MaskedWindow, count> packed_;
  __m512i indices_[count];
};

template <class AnySteps>
void permute_run(const PermutePlan& plan, std::byte* memory, std::byte* packed, int64_t units) {
  AnySteps steps(plan);
  const int64_t group = plan.units;
  const int64_t stride = group * plan.stride_bytes;
  const int64_t group_bytes = group * plan.unit_bytes;
  int64_t at = 0;
  for (; units >= group; units -= group, at += stride, packed += group_bytes) {
    steps.move(memory + at, packed, Distance{groups_ahead} * stride);
  }
  if (units == 0) return;
  steps.keep_first(plan, units);
  steps.move(memory + at, packed, 0);
}

template <class AnySteps>
void permute_rows(const PermutePlan& plan, std::byte* memory, std::byte* packed, int64_t units,
                  int64_t rows, int64_t pitch_bytes) {
  const AnySteps steps(plan);
  const int64_t groups = (units - 1) / plan.units;
  AnySteps last = steps;
  last.keep_first(plan, units - groups * plan.units);
  const int64_t stride = plan.units * plan.stride_bytes;
  const int64_t group_bytes = plan.units * plan.unit_bytes;
  const int64_t row_bytes = units * plan.unit_bytes;
  const Distance ahead = (Distance{groups_ahead} / (groups + 1) + 1) * pitch_bytes;
  for (int64_t row = 0; row < rows; ++row) {
    std::byte* in_memory = memory + row * pitch_bytes;
    std::byte* in_stream = packed + row * row_bytes;
    for (int64_t i = 0; i < groups; ++i, in_memory += stride, in_stream += group_bytes) {
      steps.move(in_memory, in_stream, ahead);
    }
    last.move(in_memory, in_stream, ahead);
  }
}

template <class AnySteps>
void permute_list(const PermutePlan& plan, std::byte* memory, std::byte* packed,
                  const int64_t* origins, int64_t units) {
  const AnySteps steps(plan);
  const int64_t unit_bytes = plan.unit_bytes;
  int64_t origin = origins[0];
  for (int64_t i = 0; i < units; ++i, packed += unit_bytes) {
    const int64_t next = origins[i + 1];
    steps.move(memory + origin, packed, origins[i + groups_ahead] - origin);
    origin = next;
  }
}

template <class AnySteps>
Permutes permutes_by() {
  return {permute_run<AnySteps>, permute_rows<AnySteps>, permute_list<AnySteps>};
}

template <Direction direction, int count = max_permute_steps>
Permutes permutes_for(const PermutePlan& plan) {
  if constexpr (count > 1) {
    if (plan.steps.size() < count) return permutes_for<direction, count - 1>(plan);
  } else {
    // A shorter window crosses fewer cache lines.
    constexpr int64_t half = permute_bytes / 2;
    const PermuteStep& step = plan.steps[0];
    if (step.packed.mask >> half == 0) {
      return step.memory.mask >> half == 0
                 ? permutes_by<Steps<direction, 1, half, half> >()
                 : permutes_by<Steps<direction, 1, permute_bytes, half> >();
    }
  }
  return permutes_by<Steps<direction, count> >();
}

Permutes choose_permutes(Direction direction, const PermutePlan& plan) {
  return direction == Direction::pack ? permutes_for<Direction::pack>(plan)
                                      : permutes_for<Direction::unpack>(plan);
}
#endif

}  // namespace
}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_permutes);

bool has_permutes() { return chosen_target() == HWY_AVX3_DL; }

Permutes permutes(Direction direction, const PermutePlan& plan) {
  return STRIDEPACK_DISPATCH(choose_permutes)(direction, plan);
}

}  // namespace stridepack::detail
#endif
