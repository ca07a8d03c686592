// A planned launch, and the kernel that runs it.
#pragma once

#include <variant>

#include "cuda/cast_kernel.hpp"
#include "cuda/tile_kernel.hpp"
#include "cuda/word_kernel.hpp"

namespace stridepack::detail::gpu {

/// For fewer than 2^31 words, with offsets under 2^31.
using NarrowMap = StridedMap<uint32_t>;
using WideMap = StridedMap<uint64_t>;

struct Launch {
  uint32_t blocks = 0;
  std::variant<WordLaunch<NarrowMap>, WordLaunch<WideMap>, WordLaunch<ProgramMap>, TileLaunch,
               CastLaunch<NarrowMap>, CastLaunch<WideMap>>
      parameters;
};

template <class Map, class Visit>
void with_kernel(const WordLaunch<Map>& p, const Visit& visit) {
  if (p.word_bytes == 1) return visit(WordKernel<std::uint8_t, Map>(), p);
  if (p.word_bytes == 2) return visit(WordKernel<std::uint16_t, Map>(), p);
  if (p.word_bytes == 4) return visit(WordKernel<uint32_t, Map>(), p);
  if (p.word_bytes == 8) return visit(WordKernel<uint64_t, Map>(), p);
  visit(WordKernel<__uint128_t, Map>(), p);
}

/// The word in which a tile moves dense, aligned elements. Wider ones would crowd shared memory.
constexpr uint32_t tile_word_bytes(uint32_t element_bytes) {
  return element_bytes < 4 ? 4 : element_bytes < 8 ? 8 : element_bytes;
}

template <class Visit>
void with_kernel(const TileLaunch& p, const Visit& visit) {
  if (p.word_bytes > p.element_bytes) {
    if (p.element_bytes == 1) return visit(TileKernel<uint32_t, 1>(), p);
    if (p.element_bytes == 2) return visit(TileKernel<uint32_t, 2>(), p);
    return visit(TileKernel<uint64_t, 4>(), p);
  }
  if (p.element_bytes == 1) return visit(TileKernel<std::uint8_t, 1>(), p);
  if (p.element_bytes == 2) return visit(TileKernel<std::uint16_t, 2>(), p);
  if (p.element_bytes == 4) return visit(TileKernel<uint32_t, 4>(), p);
  if (p.element_bytes == 8) return visit(TileKernel<uint64_t, 8>(), p);
  visit(TileKernel<__uint128_t, 16>(), p);
}

template <class Map, class Visit>
void with_kernel(const CastLaunch<Map>& p, const Visit& visit) {
  if (p.cast.from.bytes == 8 || p.cast.to.bytes == 8) return visit(CastKernel<uint64_t, Map>(), p);
  visit(CastKernel<uint32_t, Map>(), p);
}

/// Calls `visit(Kernel(), parameters)`.
template <class Visit>
void with_kernel(const Launch& launch, const Visit& visit) {
  std::visit([&](const auto& parameters) { with_kernel(parameters, visit); }, launch.parameters);
}

}  // namespace stridepack::detail::gpu
