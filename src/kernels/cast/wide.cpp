// The processor has these conversions, so they are plain loops for the compiler to vectorise.
#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <type_traits>
#include <utility>

#include "kernels/cast/cast.hpp"
#define STRIDEPACK_WITH_AVX512
#include "kernels/target.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cast/wide.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cast/blocks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {
namespace {

template <class T>
using BitsOf = hwy::UnsignedFromSize<sizeof(T)>;

/// `each` casts one element, and returns zero if it fits.
template <class To, class From, BitsOf<From> (*each)(From, To&)>
struct ScalarBlock {
  static constexpr int64_t from_bytes = sizeof(From);
  static constexpr int64_t to_bytes = sizeof(To);
  /// With 1, the shortest casts take up to twice as long on a Zen 5.
  static constexpr int unroll = 2;
  // A result for each lane of the narrower side, so that the loop never reduces a vector. GCC
  // would unroll fewer than 8 lanes before it vectorises them, and then fail to.
  static constexpr int64_t step = std::clamp<int64_t>(
      std::max(HWY_MAX_BYTES, 16) / std::min(to_bytes, from_bytes), 8, cast_block_elements);
  struct Lanes {
    BitsOf<From> of[step];
  };

  static HWY_INLINE Lanes none_refused() { return {}; }
  static HWY_INLINE bool all_fitted(const Lanes& refused) {
    BitsOf<From> any = 0;
    for (const BitsOf<From> lane : refused.of) any |= lane;
    return any == 0;
  }

  static HWY_INLINE void cast(std::byte* to, const std::byte* from, Lanes& refused) {
#pragma GCC unroll 4
    for (int64_t at = 0; at < cast_block_elements; at += step) {
#pragma GCC unroll 4
      for (int64_t lane = 0; lane < step; ++lane) {
        From value;
        To result;
        std::memcpy(&value, from + (at + lane) * from_bytes, from_bytes);
        refused.of[lane] |= each(value, result);
        std::memcpy(to + (at + lane) * to_bytes, &result, to_bytes);
      }
    }
  }
};

template <class To, class From, BitsOf<From> (*each)(From, To&)>
constexpr CastKernel by_scalars = &cast_blocks<ScalarBlock<To, From, each>>;

template <class To, class From>
inline BitsOf<From> convert(From value, To& result) {
  if constexpr (std::is_floating_point_v<To>) {
    result = static_cast<To>(value);
    return 0;
  } else {
    constexpr auto least = static_cast<From>(std::numeric_limits<To>::min());
    constexpr From beyond = 2 * static_cast<From>(To{1} << (std::numeric_limits<To>::digits - 1));
    if constexpr (sizeof(To) == 8 && HWY_TARGET != HWY_AVX3_DL) {
      // AVX2 has no such conversion, and in scalar code a branch is several times as fast.
      result = value >= least && value < beyond ? static_cast<To>(value) : 0;
    } else {
      // A mask, since compilers don't vectorise a branch around a conversion.
      using Bits = BitsOf<From>;
      const Bits inside = -(Bits{value >= least} & Bits{value < beyond});
      result = static_cast<To>(std::bit_cast<From>(std::bit_cast<Bits>(value) & inside));
    }
    return static_cast<From>(result) != value;
  }
}

/// To an integer of up to 32 bits, as `SmallInteger::encode` does from float32.
template <class To, class Limits>
inline std::uint64_t convert_double(double value, To& result) {
  constexpr double adder = 0x3p51;
  const double sum = value + adder;
  const auto bits = std::bit_cast<std::uint64_t>(sum);
  const auto from_least = bits - std::bit_cast<std::uint64_t>(adder + Limits::min());
  result = static_cast<To>(bits);
  return std::bit_cast<std::uint64_t>(sum - adder - value) |
         from_least >> (Limits::digits + Limits::is_signed);
}

/// A value fits if its distance from `least` has no bits of `outside`.
template <class To, class From, BitsOf<From> least, BitsOf<From> outside>
inline BitsOf<From> convert_integer(From value, To& result) {
  result = static_cast<To>(value);
  return static_cast<BitsOf<From>>((static_cast<BitsOf<From>>(value) - least) & outside);
}

template <class To>
inline std::uint8_t convert_flag(std::uint8_t value, To& result) {
  result = static_cast<To>(std::min<std::uint8_t>(value, 1));
  return 0;
}

/// Pairs that take the same instructions share a kernel.
template <class To, class From>
constexpr CastKernel kernel_for() {
  using Stored = std::conditional_t<std::is_integral_v<To>, BitsOf<To>, To>;
  if constexpr (std::is_same_v<From, bool>) {
    return by_scalars<Stored, std::uint8_t, convert_flag<Stored>>;
  } else if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
    using Bits = BitsOf<From>;
    constexpr bool signs = std::is_signed_v<To> && std::is_signed_v<From>;
    constexpr int digits =
        std::min(std::numeric_limits<To>::digits, std::numeric_limits<From>::digits) + signs;
    constexpr auto outside = static_cast<Bits>(~std::uint64_t{1} << (digits - 1));
    constexpr auto least = static_cast<Bits>(signs && outside != 0 ? ~0ULL << (digits - 1) : 0);
    using Loaded = std::conditional_t<signs && outside == 0, From, Bits>;
    return by_scalars<Stored, Loaded, convert_integer<Stored, Loaded, least, outside>>;
  } else if constexpr (std::is_integral_v<To> && sizeof(To) < 8 && std::is_same_v<From, double>) {
    return by_scalars<Stored, From, convert_double<Stored, std::numeric_limits<To>>>;
  } else {
    return by_scalars<To, From, convert<To, From>>;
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
/// where every narrow float underflows. Only zero gives zero, which e8m0 tells from the rest.
template <class From>
inline BitsOf<From> stand_in_for_float(From value, float& result) {
  if constexpr (std::is_integral_v<From> && sizeof(From) == 8) {
    if (!std::in_range<std::int32_t>(value >> 22)) {
      value = static_cast<From>(round_to_odd<11>(value));
    }
  }
  const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(value));
  result = static_cast<float>(std::bit_cast<double>(round_to_odd<53 - 13>(bits)));
  if constexpr (std::is_same_v<From, double>) {
    const auto sticky =
        static_cast<std::uint32_t>(result == 0) & static_cast<std::uint32_t>(value != 0);
    result = std::bit_cast<float>(std::bit_cast<std::uint32_t>(result) | sticky);
  }
  return 0;
}

inline std::uint64_t convert_exactly(double value, float& result) {
  result = static_cast<float>(value);
  return result != value;
}

template <class Part>
inline Part add_zero(Part real, std::array<Part, 2>& result) {
  result = {real, 0};
  return 0;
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
    case Dtype::float64: return choose(double{});
    default: return nullptr;
  }
  // clang-format on
}

/// The other instruction sets take the narrow ones by way of float32, which spares compile time.
template <class Choose>
CastKernel with_plain(Dtype dtype, const Choose& choose) {
#if HWY_TARGET <= HWY_AVX2 || (HWY_ARCH_ARM && HWY_TARGET < HWY_EMU128)
  // clang-format off
  switch (dtype) {
    case Dtype::bool_: return choose(bool{});
    case Dtype::int8: return choose(std::int8_t{});
    case Dtype::int16: return choose(std::int16_t{});
    case Dtype::uint8: return choose(std::uint8_t{});
    case Dtype::uint16: return choose(std::uint16_t{});
    default: break;
  }
    // clang-format on
#endif
  return with_wide(dtype, choose);
}

CastKernel choose_plain_cast(Dtype from, Dtype to) {
  return with_plain(from, [to]<class From>(From) {
    return with_plain(to, []<class To>(To) -> CastKernel {
      if constexpr (std::is_same_v<To, From> || (std::is_same_v<From, float> && sizeof(To) < 4) ||
                    (std::is_same_v<To, float> && sizeof(From) < 4)) {
        return nullptr;
      } else {
        return kernel_for<To, From>();
      }
    });
  });
}

CastKernel choose_stand_in_cast(Dtype from, bool for_float) {
  if (for_float) {
    return with_wide(
        from, []<class From>(From) { return by_scalars<float, From, stand_in_for_float<From>>; });
  }
  // An integer that float32 rounds is too large for the narrow ones, before and after.
  return from == Dtype::float64 ? by_scalars<float, double, convert_exactly>
                                : choose_plain_cast(from, Dtype::float32);
}

CastKernel choose_complex_cast(int64_t part_bytes) {
  return with_power_of_two<2, 8>(part_bytes, []<int64_t bytes>() {
    using Part = hwy::UnsignedFromSize<bytes>;
    return by_scalars<std::array<Part, 2>, Part, add_zero<Part>>;
  });
}

}  // namespace
}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridepack::detail {

HWY_EXPORT(choose_plain_cast);
HWY_EXPORT(choose_stand_in_cast);
HWY_EXPORT(choose_complex_cast);

CastKernel plain_cast(Dtype from, Dtype to) {
  return STRIDEPACK_DISPATCH(choose_plain_cast)(from, to);
}

CastKernel stand_in_cast(Dtype from, bool for_float) {
  return STRIDEPACK_DISPATCH(choose_stand_in_cast)(from, for_float);
}

CastKernel complex_cast(std::int64_t part_bytes) {
  return STRIDEPACK_DISPATCH(choose_complex_cast)(part_bytes);
}

}  // namespace stridepack::detail
#endif
