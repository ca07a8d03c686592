// The kernel for any layout: neighbouring threads move neighbouring words of the stream.
//
// A word lies within one block, and its address is a multiple of its width. A side without gaps is
// exempt from that, so that a fragment may start anywhere. Its aligned words then lie `skew` bytes
// off the stream's, and each word that is stored is cut from two that are loaded. The few bytes at
// the ends of the range go one to a thread, so nothing outside the range is read or written.
#pragma once

#include "cuda/batches.hpp"

namespace stridepack::detail::gpu {

template <class Map>
struct WordLaunch {
  Sides<Address> origins;       ///< What the map's offsets count from.
  Sides<Address> word_origins;  ///< The same, moved by the skew to be aligned.
  uint32_t word_bytes = 1;
  uint32_t skew = 0;
  Batches<typename Map::Index> batches;
  /// The first `head_bytes` of the single bytes start at `head`, and the others at `tail`.
  uint32_t single_bytes = 0;
  uint32_t head_bytes = 0;
  uint64_t head = 0;
  uint64_t tail = 0;
  Map map;
};

template <class Word, class Map>
struct WordKernel : WithoutSharedMemory {
  using Parameters = WordLaunch<Map>;
  static constexpr int resident_blocks = Map::resident_blocks(sizeof(Word));

  template <class Machine>
  STRIDEPACK_PORTABLE static void run(const Parameters& p, int /*phase*/, uint32_t block,
                                      uint32_t thread, Machine& machine) {
    if (is_wide && block == 0 && thread < p.single_bytes) move_byte(p, thread, machine);
    Batch<Index> words = p.batches.template of<batch>(block, thread);
    STRIDEPACK_NO_UNROLL
    while (words.count != 0) {
      const int moved = move(p, words, machine);
      if (!Map::ends_batches_early) return;
      words = {words.first + moved * p.batches.step(), words.count - moved};
    }
  }

 private:
  using Index = typename Map::Index;
  static constexpr int batch = Map::batch(sizeof(Word));
  static constexpr bool is_wide = sizeof(Word) > 1;

  /// Returns how many of the first words it has moved. Skewed ones take two turns of the loop, of
  /// which the first loads the words after them.
  template <class Machine>
  STRIDEPACK_PORTABLE static int move(const Parameters& p, Batch<Index> words, Machine& machine) {
    const bool skewed = is_wide && p.skew != 0;
    Word next[batch] = {};
    STRIDEPACK_NO_UNROLL
    for (Index ahead = skewed ? 1 : 0;; --ahead) {
      const auto places =
          p.map.template locate<batch>({words.first + ahead, words.count}, p.word_origins);
      words.count = places.count;
      Word values[batch] = {};
      STRIDEPACK_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (i < words.count) values[i] = machine.template load<Word>(places.from(i));
      }
      if (ahead != 0) {
        STRIDEPACK_UNROLL
        for (int i = 0; i < batch; ++i) next[i] = values[i];
        continue;
      }
      if (skewed) {
        STRIDEPACK_UNROLL
        for (int i = 0; i < batch; ++i) {
          values[i] =
              static_cast<Word>(values[i] >> 8 * p.skew | next[i] << 8 * (sizeof(Word) - p.skew));
        }
      }
      STRIDEPACK_UNROLL
      for (int i = 0; i < batch; ++i) {
        if (i < words.count) machine.store(places.to(i), values[i]);
      }
      return words.count;
    }
  }

  template <class Machine>
  STRIDEPACK_PORTABLE static void move_byte(const Parameters& p, uint32_t n, Machine& machine) {
    const uint64_t position = n < p.head_bytes ? p.head + n : p.tail + (n - p.head_bytes);
    const uint64_t byte = position % sizeof(Word);
    const auto places =
        p.map.template locate<1>({static_cast<Index>(position / sizeof(Word)), 1}, p.origins);
    machine.store(places.to(0) + byte, machine.template load<std::uint8_t>(places.from(0) + byte));
  }
};

}  // namespace stridepack::detail::gpu
