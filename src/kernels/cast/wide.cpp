// The processor has most of these conversions, so they are plain loops for the compiler to
// vectorise.
#include <algorithm>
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
  static constexpr int64_t elements = cast_block_elements(to_bytes, from_bytes);
  // A result for each lane, so that the loop never reduces a vector. GCC would unroll fewer than 8
  // lanes before it vectorises them, and then fail to.
  static constexpr int64_t step = std::clamp<int64_t>(
      std::max(HWY_MAX_BYTES, 16) / std::min(to_bytes, from_bytes), 8, elements);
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
    for (int64_t at = 0; at < elements; at += step) {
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

/// AVX2 converts no vectors of 64-bit integers. So they go as two halves, each of which
/// lies in the low bits of a float64 whose last place is 1 or 2^32.
template <class Integer>
constexpr bool by_halves =
    std::is_integral_v<Integer> && sizeof(Integer) == 8 && HWY_TARGET == HWY_AVX2;

template <class From>
inline double to_double(From value) {
  if constexpr (by_halves<From>) {
    constexpr double high_adder = 0x1p84 + (std::is_signed_v<From> ? 0x1p63 : 0);
    const auto bits = static_cast<std::uint64_t>(value);
    const auto high = std::bit_cast<double>(bits >> 32 ^ std::bit_cast<std::uint64_t>(high_adder));
    const auto low =
        std::bit_cast<double>((bits & 0xffffffff) | std::bit_cast<std::uint64_t>(0x1p52));
    return high - (high_adder + 0x1p52) + low;
  } else {
    return static_cast<double>(value);
  }
}

template <class To, class From>
inline BitsOf<From> convert(From value, To& result) {
  if constexpr (std::is_same_v<To, double>) {
    result = to_double(value);
    return 0;
  } else if constexpr (std::is_same_v<To, float>) {
    result = static_cast<float>(value);
    return 0;
  } else {
    constexpr auto least = static_cast<From>(std::numeric_limits<To>::min());
    constexpr From beyond = 2 * static_cast<From>(To{1} << (std::numeric_limits<To>::digits - 1));
    using Bits = BitsOf<From>;
    if constexpr (by_halves<To>) {
      const double high = value + 0x3p83;
      const double rest = value - (high - 0x3p83);
      const double low = rest + 0x3p51;
      result =
          static_cast<To>((std::bit_cast<std::uint64_t>(high) << 32) +
                          std::bit_cast<std::uint64_t>(low) - std::bit_cast<std::uint64_t>(0x3p51));
      const Bits inside = -(Bits{value >= least} & Bits{value < beyond});
      return ~inside | std::bit_cast<Bits>(static_cast<From>(low - 0x3p51 - rest));
    } else {
      // The bits are clamped, since compilers don't vectorise a branch around a conversion. GCC
      // makes one of `std::min`.
      using Signed = std::make_signed_t<Bits>;
      const auto lesser = []<class T>(T a, T b) { return a < b ? a : b; };
      const Signed capped = lesser(std::bit_cast<Signed>(value), std::bit_cast<Signed>(beyond) - 1);
      result =
          static_cast<To>(std::bit_cast<From>(static_cast<Bits>(capped) & -Bits{value >= least}));
      return std::bit_cast<Bits>(static_cast<From>(result) - value);
    }
  }
}

/// From integers, or from float64 as `SmallInteger::encode` goes from float32, to narrower
/// integers. A whole number fits if its distance from `least` has no bits of `outside`.
template <class To, class From, BitsOf<From> least, BitsOf<From> outside>
struct NarrowingBlock {
  static constexpr int64_t from_bytes = sizeof(From);
  static constexpr int64_t to_bytes = sizeof(To);
  using Tag = hn::CappedTag<BitsOf<From>, 64 / from_bytes>;
  struct Refused {
    hn::Vec<Tag> distances;
    hn::Vec<Tag> fractions;
  };

  static HWY_INLINE Refused none_refused() { return {hn::Zero(Tag()), hn::Zero(Tag())}; }
  static HWY_INLINE bool all_fitted(const Refused& refused) {
    const auto any = hn::OrAnd(refused.fractions, refused.distances, hn::Set(Tag(), outside));
    return hn::AllTrue(Tag(), hn::Eq(any, hn::Zero(Tag())));
  }

  static HWY_INLINE void cast(std::byte* to, const std::byte* from, Refused& refused) {
    store_cut<To, cast_block_elements(to_bytes, from_bytes)>(
        to, [&](int64_t at) STRIDEPACK_IN_LINE {
          const Tag d;
          auto bits = load_lanes(d, from + at * from_bytes);
          auto origin = hn::Set(d, least);
          if constexpr (std::is_same_v<From, double>) {
            const hn::Rebind<From, Tag> reals;
            const auto adder = hn::Set(reals, 0x3p51);
            const auto value = hn::BitCast(reals, bits);
            const auto sum = hn::Add(value, adder);
            refused.fractions =
                hn::Or(refused.fractions, hn::BitCast(d, hn::Sub(hn::Sub(sum, adder), value)));
            bits = hn::BitCast(d, sum);
            origin = hn::Add(origin, hn::BitCast(d, adder));
          }
          refused.distances = hn::Or(refused.distances, hn::Sub(bits, origin));
          return bits;
        });
  }
};

/// As `NarrowingBlock`, to an integer that is no narrower.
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
  } else if constexpr (std::is_integral_v<To> &&
                       (std::is_integral_v<From> || sizeof(To) < sizeof(From))) {
    using Bits = BitsOf<From>;
    constexpr bool signs = std::is_signed_v<To> && std::is_signed_v<From>;
    constexpr int digits =
        std::min(std::numeric_limits<To>::digits, std::numeric_limits<From>::digits) + signs;
    constexpr auto outside = static_cast<Bits>(~std::uint64_t{1} << (digits - 1));
    constexpr auto least = static_cast<Bits>(signs && outside != 0 ? ~0ULL << (digits - 1) : 0);
    using Loaded =
        std::conditional_t<(signs && outside == 0) || std::is_same_v<From, double>, From, Bits>;
    if constexpr (sizeof(To) < sizeof(From)) {
      return &cast_blocks<NarrowingBlock<Stored, Loaded, least, outside>>;
    } else {
      return by_scalars<Stored, Loaded, convert_integer<Stored, Loaded, least, outside>>;
    }
  } else {
    return by_scalars<To, From, convert<To, From>>;
  }
}

/// Clears the `low` bits, and sets the next one if any of them was set. A later rounding to at
/// least two bits fewer then goes the same way as that of the original.
template <class Bits>
constexpr Bits round_to_odd(Bits bits, Bits low) {
  return (bits | ((bits & low) + low)) & ~low;
}

/// Makes an integer that the float of its size holds exactly.
template <class Integer>
inline Integer round_if_long(Integer value) {
  using Bits = BitsOf<Integer>;
  constexpr int digits = sizeof(Integer) == 4 ? 24 : 53;
  constexpr Bits least = std::is_signed_v<Integer> ? ~Bits{0} << digits : 0;
  const auto bits = static_cast<Bits>(value);
  const Bits excess = (bits - least) >> (digits + std::is_signed_v<Integer>);
  return static_cast<Integer>(round_to_odd(bits, -excess >> digits));
}

/// Keeps 13 digits or more, two more than any narrow float has. So few fit a subnormal float32 too,
/// down to where every narrow float underflows. Only zero gives zero, which e8m0 tells from the
/// rest.
template <class From>
inline BitsOf<From> stand_in_for_float(From value, float& result) {
  if constexpr (std::is_integral_v<From>) value = round_if_long(value);
  if constexpr (sizeof(From) == 4) {
    result = static_cast<float>(value);
  } else {
    const auto bits = std::bit_cast<std::uint64_t>(to_double(value));
    result = static_cast<float>(
        std::bit_cast<double>(round_to_odd(bits, ~std::uint64_t{0} >> (11 + 13))));
  }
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
struct ComplexBlock {
  static constexpr int64_t from_bytes = sizeof(Part);
  static constexpr int64_t to_bytes = 2 * from_bytes;

  static HWY_INLINE bool none_refused() { return false; }
  static HWY_INLINE bool all_fitted(bool /*refused*/) { return true; }

  static HWY_INLINE void cast(std::byte* to, const std::byte* from, bool /*refused*/) {
    const hn::CappedTag<Part, 64 / from_bytes> d;
    constexpr int64_t elements = cast_block_elements(to_bytes, from_bytes);
    constexpr int64_t step = hn::MaxLanes(d);
#pragma GCC unroll 4
    for (int64_t at = 0; at < elements; at += step) {
      Part numbers[2 * step];  // `to` need not be aligned for `Part`.
      hn::StoreInterleaved2(load_lanes(d, from + at * from_bytes), hn::Zero(d), d, numbers);
      for (int64_t half = 0; half < 2; ++half) {
        store_lanes(hn::LoadU(d, numbers + half * step), to + (2 * at + half * step) * from_bytes);
      }
    }
  }
};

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
    return &cast_blocks<ComplexBlock<hwy::UnsignedFromSize<bytes>>>;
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
