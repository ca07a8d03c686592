#include "kernels/cast/magnitudes.hpp"

#include "kernels/cast/cast.hpp"
#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cast/magnitudes.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cast/blocks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {
namespace {

/// Outside the range one of the two differences is negative, which needs no comparison.
template <class Code>
bool find_among(const std::byte* floats, int64_t count, std::uint64_t least, std::uint64_t most) {
  const hn::CappedTag<Code, cast_block_elements(sizeof(Code), sizeof(Code))> d;
  const auto step = static_cast<int64_t>(hn::Lanes(d));
  const auto sign = hn::Set(d, Code{1} << (8 * sizeof(Code) - 1));
  const auto low = hn::Set(d, static_cast<Code>(least));
  const auto high = hn::Set(d, static_cast<Code>(most));
  auto outside = sign;
  const auto look_at = [&](int64_t at) HWY_ATTR {
    const auto size = hn::AndNot(sign, load_lanes(d, floats + at * sizeof(Code)));
    outside = hn::And(outside, hn::Or(hn::Sub(size, low), hn::Sub(high, size)));
  };
#pragma GCC unroll 4
  for (int64_t at = 0; at < count - step; at += step) look_at(at);
  look_at(count - step);
  return !hn::AllTrue(d, hn::Eq(outside, sign));
}

FindMagnitude choose_find_magnitude(int64_t float_bytes) {
  return with_power_of_two<2, 8>(
      float_bytes, []<int64_t bytes>() { return &find_among<hwy::UnsignedFromSize<bytes>>; });
}

}  // namespace
}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_find_magnitude);

FindMagnitude find_magnitude(std::int64_t float_bytes) {
  return STRIDEPACK_DISPATCH(choose_find_magnitude)(float_bytes);
}

}  // namespace stridepack::detail
#endif
