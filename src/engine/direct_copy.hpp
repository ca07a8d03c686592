// Copying between two strided layouts in one pass, with no packed stream between them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "engine/move.hpp"
#include "kernels/copy/sparse.hpp"

namespace stridepack::detail {

class DirectCopy {
 public:
  struct Loop {
    std::int64_t count = 1;
    std::int64_t from_stride = 0;
    std::int64_t to_stride = 0;
  };

  /// `loops` start with the one over the bytes of a block. Neither side spans over `span_bytes`.
  /// With `streams`, long blocks are stored past the cache.
  DirectCopy(std::vector<Loop> loops, std::int64_t span_bytes, bool streams);

  /// For two buffers of one size, which is not 0. Nothing unless both are nests of strides that cut
  /// the stream alike, and a pass of plain moves beats a pack and an unpack.
  static std::optional<DirectCopy> between(const TypedBuffer& from, const TypedBuffer& to);

  /// The two layouts, with their origins at these addresses, share no byte.
  void operator()(std::uintptr_t from, std::uintptr_t to) const;

  /// At most so many copies of about equal size, which together do the same.
  [[nodiscard]] std::vector<DirectCopy> shares(int most) const;

 private:
  /// Picks the two loops that a kernel runs.
  Grid arrange_grid();
  /// With `twins`, the innermost loop has two trips. Changes nothing if it returns false.
  bool bind_sparse(std::int64_t span_bytes, bool twins);
  void copy(std::uintptr_t from, std::uintptr_t to, std::size_t level) const;

  std::vector<Loop> loops_;  ///< The bytes of a block, the grid's columns and rows, and the rest.
  std::int64_t from_offset_ = 0;
  std::int64_t to_offset_ = 0;
  SparseGrid grid_;
  SparseCopy copy_sparse_ = nullptr;  ///< If there is one, it takes the place of the next.
  GridCopy copy_grid_ = nullptr;
  bool streams_ = false;
};

}  // namespace stridepack::detail
