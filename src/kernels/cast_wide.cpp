// The processor has these conversions, so they are plain loops for the compiler to vectorise.
#include <algorithm>
#include <bit>
#include <limits>
#include <type_traits>
#include <utility>

#include "kernels/cast.hpp"
#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cast_wide.cpp"
#include <hwy/foreach_target.h>

#include "kernels/widths-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {
namespace {

/// `each` returns whether the element fitted.
template <class To, class From, bool (*each)(From, To&)>
bool cast_each(std::byte* __restrict to, const std::byte* __restrict from, int64_t count) {
  hwy::UnsignedFromSize<std::max(sizeof(From), sizeof(int))> refused = 0;
  for (int64_t next = 0; next < count; next += cast_block_elements) {
    const int64_t first = std::min(next, count - cast_block_elements);
    const std::byte* const source = from + first * sizeof(From);
    std::byte* const destination = to + first * sizeof(To);
    prefetch_after_block<From>(source);
#pragma GCC unroll 4
    for (int64_t at = 0; at < cast_block_elements; ++at) {
      From value;
      To result;
      std::memcpy(&value, source + at * sizeof value, sizeof value);
      refused |= each(value, result) ? 0 : 1;
      std::memcpy(destination + at * sizeof result, &result, sizeof result);
    }
  }
  return refused == 0;
}

template <class To, class From>
inline bool convert(From value, To& result) {
  if constexpr (std::is_floating_point_v<To>) {
    result = static_cast<To>(value);
    return true;
  } else if constexpr (std::is_integral_v<From>) {
    result = static_cast<To>(value);
    return std::in_range<To>(value);
  } else {
    constexpr auto least = static_cast<From>(std::numeric_limits<To>::min());
    constexpr From beyond = 2 * static_cast<From>(To{1} << (std::numeric_limits<To>::digits - 1));
    if constexpr (sizeof(To) == 8) {
      // AVX2 has no such conversion, and in scalar code a branch is several times as fast.
      result = value >= least && value < beyond ? static_cast<To>(value) : 0;
    } else {
      // A mask, since compilers don't vectorise a branch around a conversion.
      using Bits = hwy::MakeUnsigned<From>;
      const Bits inside = -(Bits{value >= least} & Bits{value < beyond});
      result = static_cast<To>(std::bit_cast<From>(std::bit_cast<Bits>(value) & inside));
    }
    return static_cast<From>(result) == value;
  }
}

/// Clears the lowest bits, and sets the next one if any of them was set. A later rounding to at
/// least two bits fewer then goes the same way as that of the original.
template <int dropped>
constexpr std::uint64_t round_to_odd(std::uint64_t bits) {
  constexpr std::uint64_t low = (std::uint64_t{1} << dropped) - 1;
  return (bits | ((bits & low) + low)) & ~low;
}

/// Keeps 13 digits, two more than any narrow float has. So few fit a subnormal float32 too, down to
/// where every narrow float rounds to zero.
template <class From>
inline bool stand_in_for_float(From value, float& result) {
  if constexpr (std::is_integral_v<From> && sizeof(From) == 8) {
    if (!std::in_range<std::int32_t>(value >> 22)) {
      value = static_cast<From>(round_to_odd<11>(value));
    }
  }
  const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(value));
  result = static_cast<float>(std::bit_cast<double>(round_to_odd<53 - 13>(bits)));
  return true;
}

inline bool convert_exactly(double value, float& result) {
  result = static_cast<float>(value);
  return result == value;
}

template <class Part>
inline bool add_zero(Part real, std::array<Part, 2>& result) {
  result = {real, 0};
  return true;
}

template <class Choose>
CastKernel with_wide(Dtype dtype, const Choose& choose) {
  // clang-format off
  switch (dtype) {
    case Dtype::int32: return choose(std::int32_t{});
    case Dtype::int64: return choose(std::int64_t{});
    case Dtype::uint32: return choose(std::uint32_t{});
    case Dtype::uint64: return choose(std::uint64_t{});
    case Dtype::float32: return choose(float{});
    default: return choose(double{});
  }
  // clang-format on
}

CastKernel choose_wide_cast(Dtype from, Dtype to) {
  return with_wide(from, [to]<class From>(From) {
    return with_wide(to, []<class To>(To) -> CastKernel {
      if constexpr (std::is_same_v<To, From>) {
        return nullptr;
      } else {
        return &cast_each<To, From, convert<To, From>>;
      }
    });
  });
}

CastKernel choose_stand_in_cast(Dtype from, bool for_float) {
  if (for_float) {
    return with_wide(
        from, []<class From>(From) { return &cast_each<float, From, stand_in_for_float<From>>; });
  }
  // An integer that float32 rounds is too large for the narrow ones, before and after.
  return from == Dtype::float64 ? &cast_each<float, double, convert_exactly>
                                : choose_wide_cast(from, Dtype::float32);
}

CastKernel choose_complex_cast(int64_t part_bytes) {
  return with_power_of_two<2, 8>(part_bytes, []<int64_t bytes>() {
    using Part = hwy::UnsignedFromSize<bytes>;
    return &cast_each<std::array<Part, 2>, Part, add_zero<Part>>;
  });
}

}  // namespace
}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_wide_cast);
HWY_EXPORT(choose_stand_in_cast);
HWY_EXPORT(choose_complex_cast);

CastKernel wide_cast(Dtype from, Dtype to) {
  return STRIDEPACK_DISPATCH(choose_wide_cast)(from, to);
}

CastKernel stand_in_cast(Dtype from, bool for_float) {
  return STRIDEPACK_DISPATCH(choose_stand_in_cast)(from, for_float);
}

CastKernel complex_cast(std::int64_t part_bytes) {
  return STRIDEPACK_DISPATCH(choose_complex_cast)(part_bytes);
}

}  // namespace stridepack::detail
#endif
