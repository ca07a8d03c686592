// What the kernels assume of the caches.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stridepack::detail {

inline constexpr std::int64_t cache_line_bytes = 64;

/// How far it is to the next address that is a multiple of `alignment`, or 0.
inline std::int64_t bytes_to_boundary(const std::byte* at, std::uintptr_t alignment) {
  return static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(at) % alignment);
}

/// The lines of a range, which may lie anywhere. GCC 12 would drop a call that is not inlined.
[[gnu::always_inline]] inline void prefetch_lines(const std::byte* first, std::int64_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  for (std::int64_t at = 0; at < bytes; at += cache_line_bytes) {
    __builtin_prefetch(reinterpret_cast<const void*>(address + at));
  }
}

/// A piece of the stream stays in the cache between two stages. Transposes need longer pieces, to
/// use each cache line that they touch.
inline constexpr std::int64_t cached_piece_bytes = std::int64_t{16} << 10;
inline constexpr std::int64_t max_piece_bytes = std::int64_t{2} << 20;
/// With data beyond the cache, stages that take turns this often overlap their waits for memory.
/// Set by packing 64 MiB with a checksum on a Zen 3.
inline constexpr std::int64_t streamed_piece_bytes = 1024;

/// Beyond this much of a stream, its rows come from outside the second-level cache, and prefetching
/// `prefetch_ahead_bytes` of the stream ahead pays. Set by rows of 128 bytes to 16 KiB on a Zen 3,
/// and the same on a Zen 5, whose cache is twice as large.
inline constexpr std::int64_t prefetch_bytes = std::int64_t{1} << 20;
inline constexpr std::int64_t prefetch_ahead_bytes = 2048;

/// A move of this size evicts its own output before anyone reads it, so stores may as well bypass
/// the cache. It follows the processor's third-level cache, and is at most 24 MiB.
std::int64_t streaming_bytes();

}  // namespace stridepack::detail
