// Sharing the pieces of a long job among threads, so that all of them stop soon after one fails.
#pragma once

#include <cstdint>
#include <functional>

namespace stridepack::detail {

/// Calls `work(piece, thread)` for the pieces from 0 to before `count`, which up to `threads`
/// threads, numbered from 0, take in turn. Rethrows what the caller's poll threw, or else the
/// failure of the earliest piece.
void for_each_piece(int threads, std::int64_t count,
                    const std::function<void(std::int64_t, std::int64_t)>& work);

}  // namespace stridepack::detail
