#include "kernels/shuffle.hpp"

#include <array>
#include <utility>

#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/shuffle.cpp"
#include <hwy/foreach_target.h>

#include "kernels/widths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR
Shuffle choose_shuffle(int /*steps*/) { return nullptr; }
#else
namespace {

using Window = hn::Full128<std::uint8_t>;

/// The one load that may cover gaps. Their bytes are discarded, so sanitizers need not hear of it.
__attribute__((no_sanitize("address", "thread"))) inline hn::Vec<Window> load_with_gaps(
    const std::byte* from) {
  using Unaligned __attribute__((vector_size(16), aligned(1), may_alias)) = std::uint8_t;
  const Unaligned loaded = *reinterpret_cast<const Unaligned*>(from);
  return hn::LoadU(Window(), reinterpret_cast<const std::uint8_t*>(&loaded));
}

template <int steps>
void shuffle_groups(std::byte* to, const std::byte* from, const ShufflePlan& plan, int64_t groups) {
  std::array<hn::Vec<Window>, steps> indices;
  std::array<int64_t, steps> from_offsets;
  std::array<int64_t, steps> to_offsets;
  for (int i = 0; i < steps; ++i) {
    indices[i] = hn::LoadU(Window(), plan.step[i].indices.data());
    from_offsets[i] = plan.step[i].from_offset;
    to_offsets[i] = i == 0 ? 0 : plan.step[i].to_offset;
  }
  const int64_t from_stride = plan.from_stride;
  const int64_t to_stride = plan.to_stride;
#pragma GCC unroll 4
  for (; groups > 0; --groups, from += from_stride, to += to_stride) {
    for (int i = 0; i < steps; ++i) {
      hn::StoreU(hn::TableLookupBytes(load_with_gaps(from + from_offsets[i]), indices[i]), Window(),
                 lanes(to + to_offsets[i]));
    }
  }
}

template <int... fewer>
constexpr auto by_steps(std::integer_sequence<int, fewer...> /*all*/) {
  return std::array<Shuffle, sizeof...(fewer)>{shuffle_groups<fewer + 1>...};
}

}  // namespace

Shuffle choose_shuffle(int steps) {
  return by_steps(std::make_integer_sequence<int, max_shuffle_steps>())[steps - 1];
}
#endif

}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_shuffle);

Shuffle shuffle(const ShufflePlan& plan) { return STRIDEPACK_DISPATCH(choose_shuffle)(plan.steps); }

}  // namespace stridepack::detail
#endif
