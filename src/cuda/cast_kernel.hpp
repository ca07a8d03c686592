// The kernel for casts among float types.
#pragma once

#include "cuda/maps.hpp"
#include "kernels/cast/float_cast.hpp"

namespace stridepack::detail::gpu {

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
    with_width(p.cast.from.bytes, [&]<class Word>(Word /*type*/) {
      STRIDEPACK_UNROLL
      for (int i = 0; i < batch; ++i) {
        codes[i] = machine.template load<Word>(p.origins.from + places[i].from);
      }
    });
    STRIDEPACK_UNROLL
    for (Bits& code : codes) code = p.cast(code);
    with_width(p.cast.to.bytes, [&]<class Word>(Word /*type*/) {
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
