#include "kernels/copy/shuffle.hpp"

#include <array>

#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy/shuffle.cpp"
#include <hwy/foreach_target.h>

#include "kernels/halves-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR
Shuffle choose_shuffle(const ShufflePlan& /*plan*/) { return nullptr; }
#else

/// The one load that may cover gaps. Their bytes are discarded, so sanitizers need not hear of it.
__attribute__((no_sanitize("address", "thread"))) inline hn::Vec<Narrow> load_with_gaps(
    const std::byte* from) {
  using Unaligned __attribute__((vector_size(16), aligned(1), may_alias)) = std::uint8_t;
  const Unaligned loaded = *reinterpret_cast<const Unaligned*>(from);
  return hn::LoadU(Narrow(), reinterpret_cast<const std::uint8_t*>(&loaded));
}

/// The windows of a plan, held in registers. A 32-byte `D` does two groups at once.
template <int steps, int per_step, class D>
class Windows {
 public:
  explicit HWY_INLINE Windows(const ShufflePlan& plan)
      : to_offsets_(plan.to_offsets), next_group_(plan.units * plan.from_stride) {
    for (int i = 0; i < steps * per_step; ++i) {
      indices_[i] = hn::LoadDup128(D(), plan.windows[i].indices.data());
      from_offsets_[i] = plan.windows[i].offset;
    }
  }

  HWY_INLINE void move(std::byte* to, const std::byte* from) const {
    for (int step = 0; step < steps; ++step) {
      auto bytes = hn::Zero(D());
      for (int i = step * per_step; i < (step + 1) * per_step; ++i) {
        bytes = hn::Or(bytes, hn::TableLookupBytesOr0(load(from + from_offsets_[i]), indices_[i]));
      }
      hn::StoreU(bytes, D(), lanes(step == 0 ? to : to + to_offsets_[step]));
    }
  }

 private:
  HWY_INLINE hn::Vec<D> load(const std::byte* from) const {
    if constexpr (hn::MaxLanes(D()) == window_bytes) {
      return load_with_gaps(from);
    } else {
      return hn::Combine(D(), load_with_gaps(from + next_group_), load_with_gaps(from));
    }
  }

  std::array<hn::Vec<D>, steps * per_step> indices_{};
  std::array<int64_t, steps * per_step> from_offsets_;
  std::array<int64_t, max_windows> to_offsets_;
  int64_t next_group_;
};

template <int steps, int per_step, class D>
HWY_INLINE void shuffle_by(std::byte* to, const std::byte* from, const ShufflePlan& plan,
                           int64_t units, const ShuffleRows& rows) {
  const Windows<steps, per_step, D> windows(plan);
  const int64_t at_once = plan.units * (hn::MaxLanes(D()) / window_bytes);
  const int64_t to_stride = at_once * plan.to_stride;
  const int64_t from_stride = at_once * plan.from_stride;
  const int64_t last_to = (units - at_once) * plan.to_stride;
  const int64_t last_from = (units - at_once) * plan.from_stride;
  const auto [count, to_pitch, from_pitch] = rows;
  for (int64_t row = 0; row < count; ++row) {
    std::byte* const out = to + row * to_pitch;
    const std::byte* const in = from + row * from_pitch;
#pragma GCC unroll 2
    for (int64_t at = 0, source = 0; at < last_to; at += to_stride, source += from_stride) {
      windows.move(out + at, in + source);
    }
    windows.move(out + last_to, in + last_from);
  }
}

template <int steps, int per_step>
void shuffle_groups(std::byte* to, const std::byte* from, const ShufflePlan& plan, int64_t units,
                    const ShuffleRows& rows) {
  if constexpr (steps == 1 && widest_bytes > window_bytes) {
    if (plan.units * plan.to_stride == window_bytes && units >= 2 * plan.units) {
      shuffle_by<steps, per_step, Widest>(to, from, plan, units, rows);
      return;
    }
  }
  shuffle_by<steps, per_step, Narrow>(to, from, plan, units, rows);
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

Shuffle choose_shuffle(const ShufflePlan& plan) { return shuffle_for(plan); }
#endif

}  // namespace
}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_shuffle);

Shuffle shuffle(const ShufflePlan& plan) { return STRIDEPACK_DISPATCH(choose_shuffle)(plan); }

}  // namespace stridepack::detail
#endif
