// Sending pieces that were made in the cache on to a fragment that is too large for it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "base/cache.hpp"
#include "kernels/copy/strided.hpp"

namespace stridepack::detail {

/// Holds back the end of each piece, so that the fragment gets streaming stores of whole lines.
class StreamingWriter {
 public:
  static constexpr std::int64_t buffer_bytes(std::int64_t longest_piece_bytes) {
    return 2 * cache_line_bytes + longest_piece_bytes;
  }

  /// `buffer` starts a cache line.
  StreamingWriter(std::byte* fragment, std::byte* buffer)
      : to_(fragment), start_(buffer), from_(start_) {}
  StreamingWriter(const StreamingWriter&) = delete;
  StreamingWriter& operator=(const StreamingWriter&) = delete;

  ~StreamingWriter() {
    std::memcpy(to_, from_, held_);
    finish_streaming();
  }

  /// Where to make the next piece, once all of the last has been released.
  std::byte* next_piece() {
    // The buffer keeps the fragment's alignment, so that loads match the stores just before them.
    const std::byte* const line =
        from_ - reinterpret_cast<std::uintptr_t>(from_) % cache_line_bytes;
    if (line != start_) std::memcpy(start_, line, cache_line_bytes);
    from_ = start_ + reinterpret_cast<std::uintptr_t>(to_) % cache_line_bytes;
    return from_ + held_;
  }

  /// Lets the next bytes of the piece go. They stay readable until the next piece.
  void release(std::int64_t bytes) {
    held_ += bytes;
    const auto end = reinterpret_cast<std::uintptr_t>(to_ + held_);
    const std::int64_t sent = held_ - static_cast<std::int64_t>(end % cache_line_bytes);
    if (sent <= 0) return;
    stream_(to_, from_, sent);
    to_ += sent;
    from_ += sent;
    held_ -= sent;
  }

 private:
  RunCopy stream_ = streaming_run_copy();
  std::byte* to_;
  std::byte* start_;
  std::byte* from_;
  std::int64_t held_ = 0;
};

}  // namespace stridepack::detail
