// A loop nest written once, and compiled into a pack and an unpack function.
//
// The loops are those that an application would have. Whatever its source would fix is a
// compile-time constant here too: block lengths, record layouts and channel counts. Loops are not
// tiled and use no intrinsics, but the compiler may vectorise them for the processor at hand.
#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>

#include "workload.hpp"

namespace stridepack::benchmarks {

using Index = std::ptrdiff_t;

/// Copies from whichever side is const. Indices and lengths count elements of `width` bytes.
template <Index width, class MemoryByte, class PackedByte>
class Copier {
 public:
  Copier(MemoryByte* memory, PackedByte* packed) : memory_(memory), packed_(packed) {}

  /// Between memory at `index` and the next elements of the stream.
  void operator()(Index index, Index length = 1) {
    at(0, index, length);
    packed_ += length * width;
  }

  /// For loops that do not follow the order of the stream.
  void at(Index packed_index, Index index, Index length = 1) const {
    if constexpr (std::is_const_v<MemoryByte>) {
      std::memcpy(packed_ + packed_index * width, memory_ + index * width, length * width);
    } else {
      std::memcpy(memory_ + index * width, packed_ + packed_index * width, length * width);
    }
  }

 private:
  MemoryByte* memory_;
  PackedByte* packed_;
};

/// Kept out of line because g++ loses `__restrict` when it inlines.
template <Index width, class MemoryByte, class PackedByte, class Nest>
[[gnu::flatten, gnu::noinline]] void run_nest(const Nest& nest, MemoryByte* __restrict memory,
                                              PackedByte* __restrict packed) {
  // Captured sizes would be reloaded after each store. In a copy they stay in registers.
  const std::conditional_t<std::is_trivially_copyable_v<Nest>, Nest, const Nest&> local = nest;
  local(Copier<width, MemoryByte, PackedByte>(memory, packed));
}

/// `nest` takes a `Copier`, and calls it for each block.
template <Index width>
HandLoops loops(const auto& nest) {
  return {
      [nest](const std::byte* memory, std::byte* packed) { run_nest<width>(nest, memory, packed); },
      [nest](std::byte* memory, const std::byte* packed) { run_nest<width>(nest, memory, packed); },
  };
}

template <Index width, Index blocklen = 1>
HandLoops strided_loops(Index count, Index stride) {
  return loops<width>([=](auto copy) {
    for (Index i = 0; i < count; ++i) copy(i * stride, blocklen);
  });
}

/// The first `kept` channels of each frame.
template <Index width, Index channels, Index kept = 1>
HandLoops channel_loops(Index frames) {
  return loops<width>([=](auto copy) {
    for (Index frame = 0; frame < frames; ++frame) copy(frame * channels, kept);
  });
}

template <Index width>
HandLoops list_loops(const Indices& list) {
  return loops<width>([=](auto copy) {
    for (const Index index : list) copy(index);
  });
}

/// The `depth` cells at the low x side of a grid's interior, which has `depth` ghost cells all
/// round. x varies fastest.
template <Index width, Index depth>
HandLoops x_face_loops(Index nz, Index ny, Index nx) {
  return loops<width>([=](auto copy) {
    for (Index z = depth; z < nz - depth; ++z) {
      for (Index y = depth; y < ny - depth; ++y) copy((z * ny + y) * nx + depth, depth);
    }
  });
}

/// A row-major matrix, column by column.
template <Index width>
HandLoops transpose_loops(Index rows, Index columns, Index pitch) {
  return loops<width>([=](auto copy) {
    for (Index column = 0; column < columns; ++column) {
      for (Index row = 0; row < rows; ++row) copy(row * pitch + column);
    }
  });
}

/// Frames in memory and planes in the stream, in one pass.
template <Index width, Index channels>
HandLoops deinterleave_loops(Index frames) {
  return loops<width>([=](auto copy) {
    for (Index frame = 0; frame < frames; ++frame) {
      for (Index c = 0; c < channels; ++c) copy.at(c * frames + frame, frame * channels + c);
    }
  });
}

/// Planes in memory and frames in the stream.
template <Index width, Index channels>
HandLoops interleave_loops(Index frames) {
  return loops<width>([=](auto copy) {
    for (Index frame = 0; frame < frames; ++frame) {
      for (Index c = 0; c < channels; ++c) copy(c * frames + frame);
    }
  });
}

/// A transpose in MPI's usual spelling, where the call's count runs over the columns.
template <Index width>
Workload by_columns(const char* name, int rows, int columns, MPI_Datatype element,
                    const HandLoops& by_hand) {
  return {.name = name,
          .type = [=](Types& t) { return t.resized(width, t.vector(rows, 1, columns, element)); },
          .count = columns,
          .by_hand = by_hand,
          .transpose = true};
}

}  // namespace stridepack::benchmarks
