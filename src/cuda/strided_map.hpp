// The map for nested strides.
//
// A map tells where the words of a batch lie. It has `Index`, the `batch` and `resident_blocks` for
// each width, and `locate<n>(batch, origins)`, whose result gives the addresses `from(i)` and
// `to(i)` of the first `count`. That is all of them, unless the map `ends_batches_early`.
#pragma once

#include "cuda/batches.hpp"

namespace stridepack::detail::gpu {

/// It travels in the kernel's parameters. Each axis has at least two positions unless it is the
/// only one, so no more of them can fit in an index. The words of a batch lie along one axis, so
/// only the first is looked up.
template <class IndexType, class Offset = std::make_signed_t<IndexType>>
struct StridedMap {
  using Index = IndexType;

  struct Axis {
    Divisor<Index> divisor;
    Index length = 1;
    Sides<Offset> stride_bytes;
  };

  struct Places {
    STRIDEPACK_PORTABLE Address from(int i) const { return first.from + i * step.from; }
    STRIDEPACK_PORTABLE Address to(int i) const { return first.to + i * step.to; }

    Sides<Address> first;
    Sides<Address> step;
    int count;
  };

  static constexpr bool ends_batches_early = false;

  /// On an H100, 16 bytes a thread copy fastest, and bytes gain nothing from more than 8.
  static constexpr int batch(uint32_t word_bytes) { return word_bytes == 1 ? 8 : 16 / word_bytes; }
  static constexpr int resident_blocks(uint32_t /*word_bytes*/) { return 4; }

  template <int n>
  STRIDEPACK_PORTABLE Places locate(Batch<Index> words, Sides<Address> origins) const {
    Index rest = words.first;
    Sides<Offset> offset;
    const auto advance = [&](const Axis& axis, Index steps) {
      offset.from += static_cast<Offset>(steps) * axis.stride_bytes.from;
      offset.to += static_cast<Offset>(steps) * axis.stride_bytes.to;
    };
    STRIDEPACK_NO_UNROLL
    for (int a = 0; a < rank - 1; ++a) {
      const Index outer = axes[a].divisor.quotient(rest);
      advance(axes[a], rest - outer * axes[a].length);
      rest = outer;
    }
    advance(axes[rank - 1], rest);
    return {{origins.from + offset.from, origins.to + offset.to}, step_bytes, words.count};
  }

  Sides<Address> step_bytes;  ///< Between the words of a batch.
  int rank = 0;
  Axis axes[Divisor<Index>::bits - 1];  ///< Innermost first.
};

}  // namespace stridepack::detail::gpu
