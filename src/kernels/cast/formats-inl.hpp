// The narrow dtypes, as functions to and from float32. A lane has 32 bits, and holds an element in
// its lowest ones. Highway includes this once per target.
//
// Highway's own conversions differ between its versions and targets, so these use only integer
// operations and float additions, which are the same everywhere.
#if defined(STRIDEPACK_CAST_FORMATS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDEPACK_CAST_FORMATS_INL
#undef STRIDEPACK_CAST_FORMATS_INL
#else
#define STRIDEPACK_CAST_FORMATS_INL
#endif

#include <bit>
#include <cstdint>

#include "kernels/widths-inl.hpp"
#include "stridepack/dtype.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridepack::detail::HWY_NAMESPACE {

using WordTag = hn::CappedTag<std::uint32_t, 16>;
using SignedTag = hn::RebindToSigned<WordTag>;
using FloatTag = hn::Rebind<float, WordTag>;
using Words = hn::Vec<WordTag>;
using Floats = hn::Vec<FloatTag>;

inline constexpr std::uint32_t float_magnitude = 0x7fffffff;
inline constexpr std::uint32_t float_infinity = 0x7f800000;
inline constexpr std::uint32_t float_quiet = 0x00400000;

HWY_INLINE Words words(std::uint32_t value) { return hn::Set(WordTag(), value); }
HWY_INLINE Floats floats(float value) { return hn::Set(FloatTag(), value); }
HWY_INLINE Words as_words(Floats v) { return hn::BitCast(WordTag(), v); }
HWY_INLINE Floats as_floats(Words v) { return hn::BitCast(FloatTag(), v); }
HWY_INLINE hn::Vec<SignedTag> as_signed(Words v) { return hn::BitCast(SignedTag(), v); }

/// All ones where `v` is the greater, as a signed number. `limit` is under 2^31.
HWY_INLINE Words above(Words v, std::uint32_t limit) {
  const auto greater = hn::Gt(as_signed(v), as_signed(words(limit)));
  return hn::BitCast(WordTag(), hn::VecFromMask(SignedTag(), greater));
}

HWY_INLINE Words equal(Words v, std::uint32_t value) {
  return hn::VecFromMask(WordTag(), hn::Eq(v, words(value)));
}

// Each format has `decode`, which gives the bits of a float32, and `encode`, which takes them. That
// may leave anything beyond `Storage` in a lane, and sets bits of `refused` if a value doesn't fit.

/// The upper bits of a float32. They are stored at the top of `Stored`.
template <class Stored, int fraction_bits>
struct ShortFloat {
  using Storage = Stored;
  static constexpr int dropped = 23 - fraction_bits;
  static constexpr int unstored = 32 - 8 * sizeof(Storage);

  static HWY_INLINE Words decode(Words code) { return hn::ShiftLeft<unstored>(code); }

  static HWY_INLINE Words encode(Words value, Words& /*refused*/) {
    if constexpr (dropped != 0) {
      const Words odd = hn::And(hn::ShiftRight<dropped>(value), words(1));
      const Words rounded = hn::Add(hn::Add(value, words((1U << (dropped - 1)) - 1)), odd);
      const auto number = hn::RebindMask(WordTag(), hn::Eq(as_floats(value), as_floats(value)));
      value = hn::IfThenElse(number, rounded, hn::Or(value, words(float_quiet)));
      if constexpr (dropped > unstored) value = hn::And(value, words(~0U << dropped));
    }
    return hn::ShiftRight<unstored>(value);
  }
};

using Float32 = ShortFloat<std::uint32_t, 23>;
using Tfloat32 = ShortFloat<std::uint32_t, 10>;
using Bfloat16 = ShortFloat<std::uint16_t, 7>;

/// For values that need no rounding, and NaNs that are quiet.
struct ExactBfloat16 : Bfloat16 {
  static HWY_INLINE Words encode(Words value, Words& /*refused*/) {
    return hn::ShiftRight<16>(value);
  }
};

/// Which codes of a format are no numbers. With `unsigned_zero`, that of -0 is the only NaN, and
/// the bias is greater by one.
enum class Specials : std::uint8_t { none, one_nan, ieee, unsigned_zero };

/// A float with fewer exponent bits than float32.
template <int exponent_bits, int fraction_bits, Specials specials, bool saturates = false>
struct SmallFloat {
  static constexpr int sign_bit = exponent_bits + fraction_bits;
  using Storage = hwy::UnsignedFromSize<sign_bit / 8 + 1>;
  static constexpr int dropped = 23 - fraction_bits;
  static constexpr std::uint32_t all_ones = (1U << sign_bit) - 1;
  static constexpr bool unsigned_zero = specials == Specials::unsigned_zero;
  static constexpr std::uint32_t largest =
      all_ones - (specials == Specials::ieee ? 1U << fraction_bits : specials == Specials::one_nan);
  static constexpr std::uint32_t rebias = (128 - unsigned_zero - (1U << (exponent_bits - 1))) << 23;
  static constexpr std::uint32_t least_normal = rebias + (1U << 23);

  /// Read as if normal, a subnormal code gives x, where 2x - least_normal is right. That is less
  /// than x for just those codes.
  static HWY_INLINE Words decode(Words code) {
    const Words size = hn::And(code, words(all_ones));
    const Floats x = as_floats(hn::Add(hn::ShiftLeft<dropped>(size), words(rebias)));
    Words value = as_words(hn::Min(x, hn::Sub(hn::Add(x, x), as_floats(words(least_normal)))));
    if constexpr (unsigned_zero) {
      value = hn::OrAnd(value, equal(code, all_ones + 1), words(float_infinity | float_quiet));
    } else if constexpr (specials != Specials::none) {
      value = hn::OrAnd(value, above(size, largest), words(float_infinity));
    }
    if constexpr (specials == Specials::ieee) {
      value = hn::OrAnd(value, above(size, largest + 1), words(float_quiet));
    }
    return hn::OrAnd(value, hn::ShiftLeft<31 - sign_bit>(code), words(~float_magnitude));
  }

  /// Adding a power of two whose last place is that of the result makes the processor round. The
  /// low bits of the sum then count those places, and carry into the exponent by themselves.
  static HWY_INLINE Words encode(Words value, Words& refused) {
    constexpr std::uint32_t ceiling = ((saturates ? largest : largest + 1) << dropped) + rebias;
    const Words size = hn::And(value, words(float_magnitude));
    const Words capped =
        hn::BitCast(WordTag(), hn::Min(as_signed(size), as_signed(words(ceiling))));
    const Words binade = as_words(
        hn::Max(as_floats(hn::And(capped, words(float_infinity))), as_floats(words(least_normal))));
    const Floats adder = as_floats(hn::Add(binade, words(std::uint32_t{dropped} << 23)));
    Words code = hn::Add(as_words(hn::Add(as_floats(capped), adder)),
                         hn::ShiftRight<dropped>(hn::Sub(binade, words(least_normal))));

    const Words nan = above(size, float_infinity);
    if constexpr (specials == Specials::none) {
      refused = hn::Or(refused, saturates ? nan : hn::And(code, words(all_ones + 1)));
    } else if constexpr (specials == Specials::ieee) {
      const Words payload = hn::ShiftRight<dropped>(hn::Or(size, words(float_quiet)));
      code = hn::OrAnd(code, nan, hn::And(payload, words(all_ones)));
    } else if constexpr (saturates) {
      code = hn::Sub(code, nan);
    }
    Words sign = hn::ShiftRight<31 - sign_bit>(value);
    // The sum reaches the sign's bit from any code but zero.
    if constexpr (unsigned_zero) sign = hn::And(sign, hn::Add(code, words(all_ones)));
    return hn::OrAnd(code, sign, words(all_ones + 1));
  }
};

template <bool saturates>
using E2m1 = SmallFloat<2, 1, Specials::none, saturates>;
template <bool saturates>
using E2m3 = SmallFloat<2, 3, Specials::none, saturates>;
template <bool saturates>
using E3m2 = SmallFloat<3, 2, Specials::none, saturates>;
template <bool saturates>
using E4m3uz = SmallFloat<4, 3, Specials::unsigned_zero, saturates>;
template <bool saturates>
using E5m2uz = SmallFloat<5, 2, Specials::unsigned_zero, saturates>;
template <bool saturates>
using E4m3 = SmallFloat<4, 3, Specials::one_nan, saturates>;
using E5m2 = SmallFloat<5, 2, Specials::ieee>;
using Float16 = SmallFloat<5, 10, Specials::ieee>;

/// The exponent of a float32, except that 0 is 2^-127 and 255 is NaN.
template <Overflow overflow>
struct E8m0 {
  using Storage = std::uint8_t;
  static constexpr std::uint32_t half = 1U << 22;  ///< As a float32, 2^-127.

  static HWY_INLINE Words decode(Words code) {
    return hn::OrAnd(hn::ShiftLeft<23>(code), hn::Or(equal(code, 0), equal(code, 255)),
                     words(half));
  }

  /// A tie goes up. That of the two lowest codes is a subnormal, at one and a half times `half`.
  static HWY_INLINE Words encode(Words value, Words& refused) {
    const Words code =
        hn::And(hn::ShiftRight<23>(hn::Add(value, words(half))), above(value, half + half / 2 - 1));
    const Words nan = above(hn::And(value, words(float_magnitude)), float_infinity);
    const Words too_large = above(code, 254);
    if constexpr (overflow == Overflow::saturate) return hn::Or(hn::Add(code, too_large), nan);
    const Words outside = hn::Or(too_large, hn::Not(above(value, 0)));
    if constexpr (overflow == Overflow::error) refused = hn::Or(refused, hn::AndNot(nan, outside));
    return hn::Or(code, outside);
  }
};

template <int bits, bool is_signed>
struct SmallInteger {
  using Storage = hwy::UnsignedFromSize<(bits + 7) / 8>;
  static constexpr int least = is_signed ? -(1 << (bits - 1)) : 0;
  static constexpr int most = least + (1 << bits) - 1;

  static HWY_INLINE Words decode(Words code) {
    if constexpr (is_signed) {
      const auto at_top = as_signed(hn::ShiftLeft<32 - bits>(code));
      return as_words(hn::ConvertTo(FloatTag(), hn::ShiftRight<32 - bits>(at_top)));
    } else {
      if constexpr (bits < 8) code = hn::And(code, words(most));
      return as_words(hn::ConvertTo(FloatTag(), as_signed(code)));
    }
  }

  /// The last place of the sum is 1, so its low bits are the nearest integer. The error has no bit
  /// set only if that is the value, whatever the sign of a zero.
  static HWY_INLINE Words encode(Words value, Words& refused) {
    constexpr float adder = 3 << 22;
    const Floats x = as_floats(value);
    const Floats sum = hn::Add(x, floats(adder));
    const Floats error = hn::Sub(hn::Sub(sum, floats(adder)), x);
    const Words from_least = hn::Sub(as_words(sum), as_words(floats(adder + least)));
    refused = hn::Or(refused, hn::OrAnd(as_words(error), from_least, words(~0U << bits)));
    return bits < 8 ? hn::And(as_words(sum), words((1U << bits) - 1)) : as_words(sum);
  }
};

struct Boolean : SmallInteger<1, false> {
  static HWY_INLINE Words decode(Words code) {
    return hn::And(above(code, 0), as_words(floats(1)));
  }
};

}  // namespace stridepack::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
