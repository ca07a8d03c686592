// Maps from the number of a word, in stream order, to its place in the source and the destination.
//
// A map has the types `Index` and `Offset`, and `locate(words, places)`. The places start at zero,
// and become offsets in bytes.
#pragma once

#include "cuda/divisor.hpp"
#include "cuda/portable.hpp"
#include "kernels/direction.hpp"
#include "program/seek.hpp"

namespace stridepack::detail::gpu {

/// One value for each side.
template <class Value>
struct Sides {
  Value from{};
  Value to{};
};

template <class Value>
constexpr Sides<Value> as_sides(Direction direction, Value memory, Value packed) {
  const auto [to, from] = to_and_from(direction, memory, packed);
  return {from, to};
}

/// Nested strides on both sides. It travels in the kernel's parameters. Each axis has at least two
/// positions unless it is the only one, so no more of them can fit in an index.
template <class IndexType, class OffsetType = std::make_signed_t<IndexType>>
struct StridedMap {
  using Index = IndexType;
  using Offset = OffsetType;

  struct Axis {
    Divisor<Index> divisor;
    Index length = 1;
    Sides<Offset> stride_bytes;
  };

  int rank = 0;
  Axis axes[Divisor<Index>::bits - 1];  ///< Innermost first.

  template <int n>
  STRIDEPACK_PORTABLE void locate(const Index (&words)[n], Sides<Offset> (&places)[n]) const {
    Index rest[n];
    STRIDEPACK_UNROLL
    for (int i = 0; i < n; ++i) rest[i] = words[i];
    STRIDEPACK_NO_UNROLL
    for (int a = 0; a < rank - 1; ++a) {
      STRIDEPACK_UNROLL
      for (int i = 0; i < n; ++i) {
        const Index outer = axes[a].divisor.quotient(rest[i]);
        advance(places[i], axes[a], rest[i] - outer * axes[a].length);
        rest[i] = outer;
      }
    }
    STRIDEPACK_UNROLL
    for (int i = 0; i < n; ++i) advance(places[i], axes[rank - 1], rest[i]);
  }

 private:
  STRIDEPACK_PORTABLE static void advance(Sides<Offset>& place, const Axis& axis, Index steps) {
    place.from += static_cast<Offset>(steps) * axis.stride_bytes.from;
    place.to += static_cast<Offset>(steps) * axis.stride_bytes.to;
  }
};

/// What spares a seek its division, and most of its search of a ragged list, at one descriptor.
struct Shortcut {
  Divisor<uint32_t> narrow;  ///< By `unit_bytes`.
  Divisor<uint64_t> wide;
  /// Entry `guide + i` of the guides is the run that holds unit `i << guide_shift`.
  int64_t guide = 0;
  int guide_shift = 0;
};

/// Any program on one side, and its packed stream on the other. It points into device memory.
/// Offsets count from the first packed byte.
struct ProgramMap {
  using Index = uint64_t;
  using Offset = int64_t;

  ProgramView program;
  const Shortcut* shortcuts = nullptr;  ///< One for each descriptor.
  const int64_t* guides = nullptr;
  int word_shift = 0;
  Direction direction = Direction::pack;

  template <int n>
  STRIDEPACK_PORTABLE void locate(const Index (&words)[n], Sides<Offset> (&places)[n]) const {
    STRIDEPACK_UNROLL
    for (int i = 0; i < n; ++i) {
      const auto position = static_cast<int64_t>(words[i] << word_shift);
      places[i] = as_sides(direction, seek(position), position);
    }
  }

 private:
  STRIDEPACK_PORTABLE int64_t seek(int64_t position) const {
    int64_t offset = 0;
    for (const Descriptor* d = program.root;;) {
      const Shortcut& shortcut = shortcuts[d - program.root];
      const auto unit =
          static_cast<int64_t>(position < int64_t{Divisor<uint32_t>::limit}
                                   ? shortcut.narrow.quotient(static_cast<uint32_t>(position))
                                   : shortcut.wide.quotient(position));
      position -= unit * d->unit_bytes;
      offset += d->form == Form::ragged ? ragged_offset(*d, shortcut, unit)
                                        : unit_offset(program, *d, unit);
      if (d->op == Op::elem) return offset + position;
      d = &find_member(program, *d, position);
      position -= d->before_bytes;
      offset += d->displacement_bytes;
    }
  }

  STRIDEPACK_PORTABLE int64_t ragged_offset(const Descriptor& d, const Shortcut& shortcut,
                                            int64_t unit) const {
    const int64_t* const guide = guides + shortcut.guide + (unit >> shortcut.guide_shift);
    return offset_in_run(program, d, find_run(program, d, unit, guide[0], guide[1]), unit);
  }
};

}  // namespace stridepack::detail::gpu
