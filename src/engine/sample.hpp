// An estimate of where a stream's bytes lie, for one with too many blocks to visit.
#pragma once

#include <cstdint>

#include "base/pieces.hpp"
#include "program/walk.hpp"

namespace stridepack::detail {

/// Calls `visit(offset, share)` with one byte for each of at most `samples` equal shares of the
/// stream. Its place in the share varies, so that the sample does not fall in step with the layout.
void for_each_sample(const ProgramView& program, std::int64_t size, std::int64_t samples,
                     const auto& visit) {
  std::uint64_t phase = 0;
  for (const Piece share : Pieces(0, size, divide_up(size, samples))) {
    phase += 0x9e3779b97f4a7c15;  // 2^64 over the golden ratio
    const auto position = share.begin + static_cast<std::int64_t>((phase >> 8) % share.length);
    for_each_block(program, position, position + 1,
                   [&](std::int64_t offset, std::int64_t /*bytes*/) {
                     visit(offset, share);
                     return true;
                   });
  }
}

}  // namespace stridepack::detail
