// A planned launch, and the kernel that runs it.
#pragma once

#include <variant>

#include "cuda/cast_kernel.hpp"
#include "cuda/program_map.hpp"
#include "cuda/tile_kernel.hpp"
#include "cuda/word_kernel.hpp"

namespace stridepack::detail::gpu {

/// Each map has 32-bit indices where all its numbers are under 2^31, and otherwise 64-bit ones.
/// The first type is the quickest to construct.
template <class... Index>
using LaunchParameters =
    std::variant<WordLaunch<ProgramMap<uint32_t, false>>, WordLaunch<ProgramMap<Index>>...,
                 WordLaunch<StridedMap<Index>>...,
                 CastLaunch<RealCast<float>, StridedMap<Index>>...,
                 CastLaunch<RealCast<double>, StridedMap<Index>>..., TileLaunch<RealCast<float>>,
                 TileLaunch<RealCast<double>>, TileLaunch<Verbatim<WordOf<1>>>,
                 TileLaunch<Verbatim<WordOf<2>>>, TileLaunch<Verbatim<WordOf<4>>>,
                 TileLaunch<Verbatim<WordOf<8>>>, TileLaunch<Verbatim<WordOf<16>>>>;

struct Launch {
  uint32_t blocks = 0;
  LaunchParameters<uint32_t, uint64_t> parameters;
};

template <class Map, class Visit>
void with_kernel(const WordLaunch<Map>& p, const Visit& visit) {
  with_word(p.word_bytes, [&]<class Word>(Word /*type*/) { visit(WordKernel<Word, Map>(), p); });
}

template <class Cast, class Map, class Visit>
void with_kernel(const CastLaunch<Cast, Map>& p, const Visit& visit) {
  if (p.lanes == 1) return visit(CastKernel<Cast, Map, 1>(), p);
  visit(CastKernel<Cast, Map, Cast::lanes>(), p);
}

template <class Conversion, class Visit>
void with_kernel(const TileLaunch<Conversion>& p, const Visit& visit) {
  visit(TileKernel<Conversion>(), p);
}

/// Calls `visit(Kernel(), parameters)`.
template <class Visit>
void with_kernel(const Launch& launch, const Visit& visit) {
  std::visit([&](const auto& parameters) { with_kernel(parameters, visit); }, launch.parameters);
}

}  // namespace stridepack::detail::gpu
