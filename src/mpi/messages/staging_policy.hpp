// Whether to stage a message, which is to pack it and give the host bytes, or to give the host its
// datatype. The host's engine is slow on each block, but it overlaps packing with the transfer and
// needs no buffer.
#pragma once

#include <cstdint>

#include "base/settings.hpp"
#include "mpi/host.hpp"

namespace stridepack::mpi {

/// The defaults suit Open MPI 4.1 and MPICH 4.0 on the shared memory of a Zen 5.
struct StagingPolicy {
  /// Blocks of this mean length or more are left to the host.
  std::int64_t long_block_bytes = host_is_open_mpi ? 128 : 512;
  /// The same for a message whose staging buffer stays in the cache. The host moves that buffer
  /// between cores much faster than it moves rows.
  std::int64_t long_cached_block_bytes = 16 << 10;
  static constexpr std::int64_t cached_message_bytes = 2 << 20;
  /// Up to this size the host sends a message in one piece, so it has nothing to overlap.
  static constexpr std::int64_t small_message_bytes = 4096;
  /// No longer message is staged. At most `INT32_MAX`, so that a staged size is an MPI count.
  std::int64_t max_message_bytes = std::int64_t{64} << 20;

  // `block_bytes` is the message's `mean_block_bytes`.

  [[nodiscard]] bool suits_host(std::int64_t bytes, std::int64_t block_bytes) const {
    return block_bytes >= bytes ||
           (bytes > small_message_bytes &&
            block_bytes >=
                (bytes < cached_message_bytes ? long_cached_block_bytes : long_block_bytes));
  }
  [[nodiscard]] bool stages(std::int64_t bytes, std::int64_t block_bytes) const {
    return bytes <= max_message_bytes && !suits_host(bytes, block_bytes);
  }

  /// Throws `invalid_argument` if a variable holds anything but a number of bytes.
  static StagingPolicy from_environment() {
    StagingPolicy policy;
    const auto read = [](const char* variable, std::int64_t& bytes) {
      bytes = detail::bytes_setting(variable, bytes, INT32_MAX);
    };
    read("STRIDEPACK_LONG_BLOCK_BYTES", policy.long_block_bytes);
    read("STRIDEPACK_LONG_BLOCK_BYTES", policy.long_cached_block_bytes);
    read("STRIDEPACK_MAX_STAGED_BYTES", policy.max_message_bytes);
    return policy;
  }
};

}  // namespace stridepack::mpi
