// The map for any program on one side, and its packed stream on the other.
//
// The words of a batch descend the program's tree together, so each node is read once for all of
// them and their table entries are loaded at the same time. The batch ends early at a word that
// lies in another member of a body than the first does.
#pragma once

#include "cuda/batches.hpp"
#include "program/seek.hpp"

namespace stridepack::detail::gpu {

/// A descriptor as a kernel reads it. Offsets wrap. The members of a body are neighbours.
template <class Index>
struct alignas(max_word_bytes) ProgramNode {
  Divisor<Index> by_unit;
  Index unit_bytes = 0;
  Index stride_bytes = 0;
  Index displacement_bytes = 0;
  Index before_bytes = 0;
  Index bytes = 0;
  Form form = Form::strided;
  std::uint8_t guide_shift = 0;
  uint32_t first_member = 0;
  uint32_t members = 0;
  /// The start of its table. That of a list has the offset of each unit. A ragged one has a pair
  /// for each run: the offset that unit 0 would have in it, and its first unit. Then comes a guide,
  /// whose entry i is the run that holds unit `i << guide_shift`.
  uint64_t table = 0;
  Index runs = 0;
};

template <class Index>
struct ProgramTables {
  const ProgramNode<Index>* nodes = nullptr;  ///< The root is first.
  const Index* entries = nullptr;
};

template <class IndexType, bool has_batches = true>
struct ProgramMap {
  using Index = IndexType;
  using Node = ProgramNode<Index>;

  static constexpr bool ends_batches_early = true;
  static constexpr uint32_t step_words = warp_threads;

  template <int n>
  struct Places {
    STRIDEPACK_PORTABLE Address from(int i) const { return packs ? in_memory(i) : packed(i); }
    STRIDEPACK_PORTABLE Address to(int i) const { return packs ? packed(i) : in_memory(i); }
    STRIDEPACK_PORTABLE Address packed(int i) const { return first_packed + i * step_bytes; }
    STRIDEPACK_PORTABLE Address in_memory(int i) const {
      return memory + static_cast<std::make_signed_t<Index>>(offsets[i]);
    }

    bool packs;
    Address memory;
    Address first_packed;
    uint32_t step_bytes;
    int count;
    Index offsets[n];
  };

  /// Longer than for strides, since the loads of the tables come first.
  static constexpr int batch(uint32_t word_bytes) {
    if (!has_batches) return 1;
    return word_bytes == 16 ? 2 : word_bytes >= 4 || sizeof(Index) == 8 ? 4 : 8;
  }

  /// Each word of a batch takes registers.
  static constexpr int resident_blocks(uint32_t word_bytes) {
    return sizeof(Index) == 8 ? 3 : batch(word_bytes) == 8 ? 4 : 5;
  }

  template <int n>
  STRIDEPACK_PORTABLE Places<n> locate(Batch<Index> words, Sides<Address> origins) const {
    const bool packs = direction == Direction::pack;
    const Index position = words.first * word_bytes;
    Places<n> places{packs,
                     packs ? origins.from : origins.to,
                     (packs ? origins.to : origins.from) + position,
                     step_words * word_bytes,
                     words.count,
                     {}};
    Index positions[n];
    STRIDEPACK_UNROLL
    for (int i = 0; i < n; ++i) {
      positions[i] = position + (i < words.count ? i * places.step_bytes : 0);
    }
    descend(positions, places.offsets, places.count);
    return places;
  }

  ProgramTables<Index> program;
  uint32_t word_bytes = 1;
  Direction direction = Direction::pack;

 private:
  template <int n>
  STRIDEPACK_PORTABLE void descend(Index (&positions)[n], Index (&offsets)[n], int& count) const {
    for (const Node* next = program.nodes;;) {
      const Node& node = *next;
      Index units[n];
      STRIDEPACK_UNROLL
      for (int i = 0; i < n; ++i) {
        units[i] = node.by_unit.quotient(positions[i]);
        positions[i] -= units[i] * node.unit_bytes;
        offsets[i] += node.displacement_bytes + units[i] * node.stride_bytes;
      }
      if (node.form != Form::strided) {
        const Index* table = program.entries + node.table;
        if (node.form == Form::ragged) find_runs(node, table, units);
        STRIDEPACK_UNROLL
        for (int i = 0; i < n; ++i) offsets[i] += table[units[i]];
      }
      if (node.members == 0) break;
      next = program.nodes + node.first_member;
      if (node.members == 1) continue;
      next += last_at_most(node.members, static_cast<int64_t>(positions[0]), [&](int64_t member) {
        return static_cast<int64_t>(next[member].before_bytes);
      });
      STRIDEPACK_UNROLL
      for (int i = 0; i < n; ++i) {
        positions[i] -= next->before_bytes;
        if (positions[i] < next->bytes) continue;
        positions[i] = 0;
        count = i < count ? i : count;
      }
    }
    STRIDEPACK_UNROLL
    for (int i = 0; i < n; ++i) offsets[i] += positions[i];
  }

  /// Replaces each unit with the index of its run's pair.
  template <int n>
  STRIDEPACK_PORTABLE static void find_runs(const Node& node, const Index* pairs,
                                            Index (&units)[n]) {
    const Index* const guide = pairs + 2 * node.runs;
    Index runs[n];
    Index spread = 0;
    STRIDEPACK_UNROLL
    for (int i = 0; i < n; ++i) {
      const Index* const bounds = guide + (units[i] >> node.guide_shift);
      runs[i] = bounds[0];
      spread |= bounds[1] - bounds[0];
    }
    Index jump = 1;
    while (jump <= spread) jump *= 2;
    STRIDEPACK_NO_UNROLL
    while ((jump /= 2) != 0) {
      STRIDEPACK_UNROLL
      for (int i = 0; i < n; ++i) {
        const Index later = runs[i] + jump < node.runs ? runs[i] + jump : node.runs - 1;
        if (pairs[2 * later + 1] <= units[i]) runs[i] = later;
      }
    }
    STRIDEPACK_UNROLL
    for (int i = 0; i < n; ++i) units[i] = 2 * runs[i];
  }
};

}  // namespace stridepack::detail::gpu
