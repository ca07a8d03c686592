#include "kernels/shuffle.hpp"

#include <array>

#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/shuffle.cpp"
#include <hwy/foreach_target.h>

#include "kernels/halves-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR
Shuffle choose_shuffle(const ShufflePlan& /*plan*/) { return nullptr; }
#else
namespace {

/// The one load that may cover gaps. Their bytes are discarded, so sanitizers need not hear of it.
__attribute__((no_sanitize("address", "thread"))) inline hn::Vec<Narrow> load_with_gaps(
    const std::byte* from) {
  using Unaligned __attribute__((vector_size(16), aligned(1), may_alias)) = std::uint8_t;
  const Unaligned loaded = *reinterpret_cast<const Unaligned*>(from);
  return hn::LoadU(Narrow(), reinterpret_cast<const std::uint8_t*>(&loaded));
}

template <int steps, int per_step>
void shuffle_groups(std::byte* to, const std::byte* from, const ShufflePlan& plan, int64_t groups) {
  std::array<hn::Vec<Narrow>, steps * per_step> indices;
  std::array<int64_t, steps * per_step> from_offsets;
  for (int i = 0; i < steps * per_step; ++i) {
    indices[i] = hn::LoadU(Narrow(), plan.windows[i].indices.data());
    from_offsets[i] = plan.windows[i].offset;
  }
  const auto to_offsets = plan.to_offsets;
  const int64_t from_stride = plan.from_stride;
  const int64_t to_stride = plan.to_stride;
#pragma GCC unroll 2
  for (; groups > 0; --groups, from += from_stride, to += to_stride) {
    for (int step = 0; step < steps; ++step) {
      auto bytes = hn::Zero(Narrow());
      for (int i = step * per_step; i < (step + 1) * per_step; ++i) {
        const auto window = load_with_gaps(from + from_offsets[i]);
        bytes = hn::Or(bytes, hn::TableLookupBytesOr0(window, indices[i]));
      }
      hn::StoreU(bytes, Narrow(), lanes(step == 0 ? to : to + to_offsets[step]));
    }
  }
}

template <int steps = 1, int per_step = 1>
Shuffle shuffle_for(const ShufflePlan& plan) {
  if constexpr (steps * (per_step + 1) <= max_windows) {
    if (plan.windows_per_step > per_step) return shuffle_for<steps, per_step + 1>(plan);
  }
  if constexpr ((steps + 1) * per_step <= max_windows) {
    if (plan.steps > steps) return shuffle_for<steps + 1, per_step>(plan);
  }
  return shuffle_groups<steps, per_step>;
}

}  // namespace

Shuffle choose_shuffle(const ShufflePlan& plan) { return shuffle_for(plan); }
#endif

}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_shuffle);

Shuffle shuffle(const ShufflePlan& plan) { return STRIDEPACK_DISPATCH(choose_shuffle)(plan); }

}  // namespace stridepack::detail
#endif
