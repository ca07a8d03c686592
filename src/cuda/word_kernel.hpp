// The kernel for any layout: neighbouring threads move neighbouring words of the stream.
//
// A word lies within one block, and its address is a multiple of its width. A side without gaps is
// exempt from that, so that a fragment may start anywhere. Its aligned words then lie `skew` bytes
// off the stream's, and each word that is stored is cut from two that are loaded. The few bytes at
// the ends of the range go one to a thread, so nothing outside the range is read or written.
#pragma once

#include "cuda/maps.hpp"

namespace stridepack::detail::gpu {

template <class Map>
struct WordLaunch {
  Sides<Address> origins;       ///< What the map's offsets count from.
  Sides<Address> word_origins;  ///< The same, moved by the skew to be aligned.
  uint32_t word_bytes = 1;
  uint32_t skew = 0;
  typename Map::Index first_word = 0;
  typename Map::Index end_word = 0;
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

  template <class Machine>
  STRIDEPACK_PORTABLE static void run(const Parameters& p, int /*phase*/, uint32_t block,
                                      uint32_t thread, Machine& machine) {
    if (block == 0 && thread < p.single_bytes) move_byte(p, thread, machine);
    const bool skewed = sizeof(Word) > 1 && p.skew != 0;
    const Index start = p.first_word + Index{block} * block_items + thread;
    const Index stop = start + block_items < p.end_word ? start + block_items : p.end_word;
    STRIDEPACK_NO_UNROLL
    for (Index word = start; word < stop; word += skewed ? block_items / 2 : block_items) {
      move_batch(p, word, skewed, machine);
    }
  }

 private:
  using Index = typename Map::Index;
  using Place = Sides<typename Map::Offset>;

  template <class Machine>
  STRIDEPACK_PORTABLE static void move_byte(const Parameters& p, uint32_t n, Machine& machine) {
    const uint64_t position = n < p.head_bytes ? p.head + n : p.tail + (n - p.head_bytes);
    const Index word[1] = {static_cast<Index>(position / sizeof(Word))};
    const uint64_t byte = position % sizeof(Word);
    Place place[1];
    p.map.locate(word, place);
    machine.store(p.origins.to + place[0].to + byte,
                  machine.template load<std::uint8_t>(p.origins.from + place[0].from + byte));
  }

  /// Past the end of the range, the last word is loaded again and dropped.
  template <class Machine>
  STRIDEPACK_PORTABLE static void move_batch(const Parameters& p, Index first, bool skewed,
                                             Machine& machine) {
    Index words[batch];
    STRIDEPACK_UNROLL
    for (int i = 0; i < batch; ++i) {
      const Index word = first + (skewed ? i / 2 : i) * block_threads;
      words[i] = (word < p.end_word ? word : p.end_word - 1) + (skewed ? i % 2 : 0);
    }
    Place places[batch];
    p.map.locate(words, places);
    Word values[batch];
    STRIDEPACK_UNROLL
    for (int i = 0; i < batch; ++i) {
      values[i] = machine.template load<Word>(p.word_origins.from + places[i].from);
    }
    if (skewed) {
      const uint32_t low_bits = 8 * p.skew;
      STRIDEPACK_UNROLL
      for (int i = 0; i < batch; i += 2) {
        if (first + i / 2 * block_threads >= p.end_word) break;
        machine.store(p.word_origins.to + places[i].to,
                      static_cast<Word>(values[i] >> low_bits |
                                        values[i + 1] << (8 * sizeof(Word) - low_bits)));
      }
      return;
    }
    STRIDEPACK_UNROLL
    for (int i = 0; i < batch; ++i) {
      if (first + i * block_threads >= p.end_word) break;
      machine.store(p.word_origins.to + places[i].to, values[i]);
    }
  }
};

}  // namespace stridepack::detail::gpu
