// The kernel for casts among float types, where no tiles are needed.
#pragma once

#include "cuda/batches.hpp"
#include "cuda/conversions.hpp"

namespace stridepack::detail::gpu {

template <class Cast, class Map>
struct CastLaunch {
  /// Each thread has this many elements, whether its words hold one or `Cast::lanes`.
  static constexpr int thread_elements = 2 * Cast::lanes;

  Sides<Address> origins;
  int lanes = 1;
  Batches<typename Map::Index> batches;
  Cast cast;
  Map map;
};

template <class Cast, class Map, int lanes>
struct CastKernel : WithoutSharedMemory {
  using Parameters = CastLaunch<Cast, Map>;
  static constexpr int resident_blocks = 4;

  template <class Machine>
  STRIDEPACK_PORTABLE static void run(const Parameters& p, int /*phase*/, uint32_t block,
                                      uint32_t thread, Machine& machine) {
    constexpr int batch = Parameters::thread_elements / lanes;
    const auto words = p.batches.template of<batch>(block, thread);
    if (words.count == 0) return;
    const auto places = p.map.template locate<batch>(words, p.origins);
    typename Cast::Bits codes[batch * lanes];
    with_element<Cast>(p.cast.bytes().from, [&]<class Element>(Element /*type*/) {
      using Word = WordOf<lanes * sizeof(Element)>;
      Word values[batch] = {};
      STRIDEPACK_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (i < words.count) values[i] = machine.template load<Word>(places.from(i));
      }
      STRIDEPACK_UNROLL
      for (int e = 0; e < batch * lanes; ++e) {
        codes[e] = static_cast<Element>(values[e / lanes] >> 8 * sizeof(Element) * (e % lanes));
      }
    });
    p.cast(codes);
    with_element<Cast>(p.cast.bytes().to, [&]<class Element>(Element /*type*/) {
      STRIDEPACK_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (i < words.count) machine.store(places.to(i), joined<Element, lanes>(&codes[i * lanes]));
      }
    });
  }
};

}  // namespace stridepack::detail::gpu
