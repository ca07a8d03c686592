// Sources whose bytes are those of another source, in an order that no strides describe.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "files/byte_source.hpp"

namespace stridepack::detail {

/// The elements of `stored`, which is not empty, in C order without gaps. `format` is theirs, but
/// may be padded or not.
std::shared_ptr<const ByteSource> ordered_elements(const std::shared_ptr<const ByteSource>& source,
                                                   Layout stored, Format format);

/// Blocks of rows of bytes, without gaps.
struct StoredRows {
  std::int64_t offset_bytes;
  std::int64_t blocks;
  std::int64_t rows;
  std::int64_t row_bytes;
  /// Rows that are at most so far apart are read as one.
  std::int64_t max_gap_bytes;
};

/// Of each block in turn, the rows at `indices`. Each index lies inside, and there is at least one.
std::shared_ptr<const ByteSource> listed_rows(std::shared_ptr<const ByteSource> source,
                                              const StoredRows& stored,
                                              std::vector<std::int64_t> indices);

}  // namespace stridepack::detail
