// The contiguous runs of memory in a range of the stream.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/move.hpp"
#include "program/walk.hpp"

namespace stridepack::detail {

/// Calls `visit(memory, bytes)` for each run, with blocks that touch joined, until it returns
/// false. The range is not empty, and the memory is not touched.
template <class Visit>
void for_each_run(const TypedBuffer& buffer, std::int64_t begin, std::int64_t end,
                  const Visit& visit) {
  std::int64_t start = 0;
  std::int64_t length = 0;
  const auto join = [&](std::int64_t offset, std::int64_t bytes) {
    if (length != 0 && offset != start + length) {
      if (!visit(memory_at(buffer, start), length)) return false;
      length = 0;
    }
    start = offset - length;
    length += bytes;
    return true;
  };
  if (for_each_block(buffer.program->view(), begin, end, join)) {
    visit(memory_at(buffer, start), length);
  }
}

}  // namespace stridepack::detail
