// What happens to an element between its load and its store.
//
// A conversion has the type `Bits`, which holds an element of either side, the range of their
// widths, `bytes()` for the actual ones, and `operator()`, which converts an array in place.
#pragma once

#include <cmath>
#include <limits>

#include "cuda/portable.hpp"
#include "kernels/cast/float_cast.hpp"

namespace stridepack::detail::gpu {

template <class Element>
struct Verbatim {
  using Bits = Element;
  static constexpr uint32_t least_bytes = sizeof(Bits);

  [[nodiscard]] constexpr Sides<uint32_t> bytes() const { return {least_bytes, least_bytes}; }
  template <int n>
  STRIDEPACK_PORTABLE void operator()(Bits (& /*codes*/)[n]) const {}
};

/// The results of a `FloatCast` in half the instructions, for a GPU, whose arithmetic has no
/// rounding mode and keeps subnormals. A finite code is scaled exactly into a `Real`. That is
/// rounded as an integer if the result is normal, and else by adding a number whose last place is
/// the smallest subnormal.
template <class Real>
class RealCast {
 public:
  using Bits = WordOf<sizeof(Real)>;
  static constexpr uint32_t least_bytes = 1;
  /// The elements in a word, where a cast moves words.
  static constexpr int lanes = max_word_bytes / sizeof(Real);

  RealCast() = default;
  explicit RealCast(const FloatCast& cast)
      : cast_(cast),
        up_(fraction_bits - cast.from.fraction_bits),
        down_(fraction_bits - cast.to.fraction_bits),
        scale_(std::ldexp(Real{1}, bias - cast.from.bias)),
        least_normal_(std::ldexp(Real{1}, 1 - cast.to.bias)),
        rounder_(std::ldexp(least_normal_, down_)),
        odd_(down_ == 0 ? 0 : 1),
        addend_((Bits{1} << down_) / 2 - odd_ -
                (static_cast<Bits>(bias - cast.to.bias) << fraction_bits)) {}

  [[nodiscard]] constexpr Sides<uint32_t> bytes() const {
    return {cast_.from.bytes, cast_.to.bytes};
  }

  template <int n>
  STRIDEPACK_PORTABLE void operator()(Bits (&codes)[n]) const {
    Bits most = 0;
    STRIDEPACK_UNROLL
    for (const Bits code : codes) most = magnitude(code) > most ? magnitude(code) : most;
    if (most <= static_cast<Bits>(cast_.from.largest)) {
      STRIDEPACK_UNROLL
      for (Bits& code : codes) code = of_finite(code);
    } else {
      STRIDEPACK_UNROLL
      for (Bits& code : codes) code = cast_(code);
    }
  }

 private:
  static constexpr int fraction_bits = std::numeric_limits<Real>::digits - 1;
  static constexpr int bias = std::numeric_limits<Real>::max_exponent - 1;

  STRIDEPACK_PORTABLE Bits magnitude(Bits code) const {
    return code & ((Bits{1} << cast_.from.sign_bit) - 1);
  }

  STRIDEPACK_PORTABLE Bits of_finite(Bits code) const {
    const Real real = std::bit_cast<Real>(magnitude(code) << up_) * scale_;
    const auto bits = std::bit_cast<Bits>(real);
    const Bits subnormal = std::bit_cast<Bits>(real + rounder_) - std::bit_cast<Bits>(rounder_);
    const Bits normal = (bits + addend_ + (bits >> down_ & odd_)) >> down_;
    const Bits rounded = real < least_normal_ ? subnormal : normal;
    const auto beyond = static_cast<Bits>(cast_.beyond_range);
    const Bits sign = code >> cast_.from.sign_bit << cast_.to.sign_bit;
    return (sign | (rounded < beyond ? rounded : beyond)) << cast_.to.spare_bits;
  }

  FloatCast cast_;
  int up_ = 0;
  int down_ = 0;
  Real scale_ = 0;
  Real least_normal_ = 0;
  Real rounder_ = 0;
  Bits odd_ = 0;
  Bits addend_ = 0;
};

/// Calls `visit` with the narrower `RealCast` that holds both formats.
template <class Visit>
auto with_real_cast(const FloatCast& cast, const Visit& visit) {
  const bool wide = cast.from.bytes == sizeof(double) || cast.to.bytes == sizeof(double);
  return wide ? visit(RealCast<double>(cast)) : visit(RealCast<float>(cast));
}

/// Calls `visit` with an element of `bytes`, which is the width of one side of a conversion.
template <class Conversion, class Visit>
STRIDEPACK_PORTABLE void with_element(uint32_t bytes, const Visit& visit) {
  with_word<Conversion::least_bytes, sizeof(typename Conversion::Bits)>(bytes, visit);
}

/// The word of `lanes` elements, whose codes fit them.
template <class Element, int lanes, class Bits>
STRIDEPACK_PORTABLE WordOf<lanes * sizeof(Element)> joined(const Bits* codes) {
  using Word = WordOf<lanes * sizeof(Element)>;
  Word word = 0;
  STRIDEPACK_UNROLL
  for (int k = 0; k < lanes; ++k) {
    word |= static_cast<Word>(Word{static_cast<Element>(codes[k])} << 8 * sizeof(Element) * k);
  }
  return word;
}

}  // namespace stridepack::detail::gpu
