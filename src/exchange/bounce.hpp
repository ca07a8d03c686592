// Packing into memory that another core holds, and unpacking from it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "exchange/message.hpp"

namespace stridepack::exchange {

/// `memcpy` takes over another core's cache lines much faster than a kernel with short blocks does,
/// so the kernels work on a private copy. Set on a Zen 5, where a longer fragment and its copy no
/// longer fit the second-level cache.
inline constexpr std::int64_t max_bounced_bytes = 256 << 10;

/// Calls `pack(bytes)` to fill `shared`.
template <class Pack>
void write_shared(const Step& step, std::span<std::byte> shared, bool bounces, const Pack& pack) {
  pack(bounces ? step.bounce : shared.data());
  if (bounces) std::memcpy(shared.data(), step.bounce, shared.size());
}

/// Calls `unpack(bytes)` with what `shared` holds.
template <class Unpack>
void read_shared(const Step& step, std::span<std::byte> shared, bool bounces,
                 const Unpack& unpack) {
  if (bounces) std::memcpy(step.bounce, shared.data(), shared.size());
  unpack(bounces ? step.bounce : shared.data());
}

inline bool bounces(const Message& message, std::int64_t fragment_bytes) {
  const Mover& first = *message.pieces.front();
  return fragment_bytes <= max_bounced_bytes && first.mean_block_bytes() < message.bytes;
}

}  // namespace stridepack::exchange
