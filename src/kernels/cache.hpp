// What the kernels assume of the caches.
#pragma once

#include <cstdint>

namespace stridepack::detail {

inline constexpr std::int64_t cache_line_bytes = 64;

/// Beyond this much of a stream, its rows come from outside the second-level cache, and prefetching
/// `prefetch_ahead_bytes` of the stream ahead pays. Set by rows of 128 bytes to 16 KiB on a Zen 3.
inline constexpr std::int64_t prefetch_bytes = std::int64_t{1} << 20;
inline constexpr std::int64_t prefetch_ahead_bytes = 2048;

/// A move of this size evicts its own output before anyone reads it, so stores may as well bypass
/// the cache. Set by packing rows and then reading the output, on a Zen 3 with 32 MiB of L3.
inline constexpr std::int64_t streaming_bytes = std::int64_t{24} << 20;

}  // namespace stridepack::detail
