// Whether to stage a message, which is to pack it and give the host bytes, or to give the host its
// datatype. The host's engine is slow on each block, but it overlaps packing with the transfer and
// needs no buffer.
#pragma once

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "base/fail.hpp"

namespace stridepack::mpi {

/// The defaults suit Open MPI 4.1 on the shared memory of a 2-core EPYC.
struct StagingPolicy {
  /// Blocks of this mean length or more are left to the host.
  std::int64_t long_block_bytes = 32;
  /// Up to this size the host sends a message in one piece, so it has nothing to overlap.
  static constexpr std::int64_t small_message_bytes = 4096;
  /// No longer message is staged. At most `INT32_MAX`, so that a staged size is an MPI count.
  std::int64_t max_message_bytes = std::int64_t{64} << 20;

  /// `block_bytes` is the message's `mean_block_bytes`.
  [[nodiscard]] bool stages(std::int64_t bytes, std::int64_t block_bytes) const {
    return block_bytes < bytes && bytes <= max_message_bytes &&
           (block_bytes < long_block_bytes || bytes <= small_message_bytes);
  }

  /// Throws `invalid_argument` if a variable holds anything but a number of bytes.
  static StagingPolicy from_environment() {
    StagingPolicy policy;
    read("STRIDEPACK_LONG_BLOCK_BYTES", policy.long_block_bytes);
    read("STRIDEPACK_MAX_STAGED_BYTES", policy.max_message_bytes);
    return policy;
  }

 private:
  static void read(const char* variable, std::int64_t& threshold) {
    const char* text = std::getenv(variable);
    if (text == nullptr || *text == '\0') return;
    const char* end = text + std::strlen(text);
    std::int32_t bytes = 0;
    const auto [stop, error] = std::from_chars(text, end, bytes);
    if (error != std::errc() || stop != end || bytes < 0) {
      detail::fail(ErrorCode::invalid_argument, "{} is '{}', not a number of bytes from 0 to {}",
                   variable, text, INT32_MAX);
    }
    threshold = bytes;
  }
};

}  // namespace stridepack::mpi
