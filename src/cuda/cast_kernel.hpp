// The kernel for casts among float types. It uses only integers, so that neither the GPU's model
// nor the compiler's flags can change a bit.
#pragma once

#include "cuda/maps.hpp"

namespace stridepack::detail::gpu {

/// A code is a sign, an exponent and a fraction. Its magnitude is the code without the sign.
struct FloatFormat {
  uint32_t bytes = 0;
  int spare_bits = 0;  ///< Zeros below the code.
  int sign_bit = 0;
  int fraction_bits = 0;
  int bias = 0;
  /// The next magnitude is the infinity, or else the only NaN.
  uint64_t largest = 0;
  bool has_infinity = true;
};

struct FloatCast {
  Sides<FloatFormat> formats;
  uint64_t beyond_range = 0;  ///< The magnitude for infinities, and numbers that round to them.
  uint64_t nan = 0;           ///< Set in every NaN, beside the top of its payload.

  /// Rounds to the nearest, and ties to even. `Bits` holds either format.
  template <class Bits>
  STRIDEPACK_PORTABLE Bits operator()(Bits code) const {
    const Bits sign = code >> formats.from.sign_bit;
    const Bits magnitude = code ^ (sign << formats.from.sign_bit);
    const Bits result = magnitude > static_cast<Bits>(formats.from.largest) ? special(magnitude)
                        : magnitude == 0                                    ? 0
                                                                            : number(magnitude);
    return (sign << formats.to.sign_bit | result) << formats.to.spare_bits;
  }

 private:
  template <class Bits>
  STRIDEPACK_PORTABLE Bits special(Bits magnitude) const {
    constexpr int bits = 8 * sizeof(Bits);
    const Bits payload = magnitude << (bits - formats.from.fraction_bits);
    if (payload == 0) return static_cast<Bits>(beyond_range);
    return static_cast<Bits>(nan) | payload >> (bits - formats.to.fraction_bits);
  }

  template <class Bits>
  STRIDEPACK_PORTABLE Bits number(Bits magnitude) const {
    constexpr int top = 8 * sizeof(Bits) - 2;  // Where the leading one goes, with room to round.
    const auto& [from, to] = formats;
    const auto field = static_cast<int>(magnitude >> from.fraction_bits);
    const int binade = field == 0 ? 0 : field - 1;
    Bits digits = magnitude - (static_cast<Bits>(binade) << from.fraction_bits);
    const int leading = highest_bit(digits);
    digits <<= top - leading;
    const int new_binade = binade + leading - from.fraction_bits + to.bias - from.bias;
    const int dropped = top - to.fraction_bits - (new_binade < 0 ? new_binade : 0);
    if (dropped > top + 1) return 0;
    digits += (Bits{1} << (dropped - 1)) - 1 + (digits >> dropped & 1);
    const Bits result = (static_cast<Bits>(new_binade < 0 ? 0 : new_binade) << to.fraction_bits) +
                        (digits >> dropped);
    return result > static_cast<Bits>(to.largest) ? static_cast<Bits>(beyond_range) : result;
  }
};

/// The map's words are elements.
template <class Map>
struct CastLaunch {
  Sides<Address> origins;
  typename Map::Index elements = 0;
  FloatCast cast;
  Map map;
};

template <class Bits, class Map>
struct CastKernel : WithoutSharedMemory {
  using Parameters = CastLaunch<Map>;

  template <class Machine>
  STRIDEPACK_PORTABLE static void run(const Parameters& p, int /*phase*/, uint32_t block,
                                      uint32_t thread, Machine& machine) {
    using Index = typename Map::Index;
    const Index first = Index{block} * block_items + thread;
    if (first >= p.elements) return;
    Index elements[batch];
    STRIDEPACK_UNROLL
    for (int i = 0; i < batch; ++i) {
      const Index element = first + i * block_threads;
      elements[i] = element < p.elements ? element : first;
    }
    Sides<typename Map::Offset> places[batch];
    p.map.locate(elements, places);
    Bits codes[batch];
    with_width(p.cast.formats.from.bytes, [&]<class Word>(Word /*type*/) {
      STRIDEPACK_UNROLL
      for (int i = 0; i < batch; ++i) {
        codes[i] = machine.template load<Word>(p.origins.from + places[i].from);
      }
    });
    STRIDEPACK_UNROLL
    for (Bits& code : codes) code = p.cast(code);
    with_width(p.cast.formats.to.bytes, [&]<class Word>(Word /*type*/) {
      STRIDEPACK_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (first + i * block_threads >= p.elements) break;
        machine.store(p.origins.to + places[i].to, static_cast<Word>(codes[i]));
      }
    });
  }

 private:
  template <class Visit>
  STRIDEPACK_PORTABLE static void with_width(uint32_t bytes, const Visit& visit) {
    if (bytes == 1) return visit(std::uint8_t{});
    if (bytes == 2) return visit(std::uint16_t{});
    if (bytes == sizeof(Bits)) return visit(Bits{});
    visit(uint32_t{});
  }
};

}  // namespace stridepack::detail::gpu
