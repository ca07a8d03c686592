// Moving a fragment that may lie in shared memory.
//
// Its cache lines are then held by another core. If that core is far away, `memcpy` takes them over
// up to three times as fast as a kernel does, so it pays to work on a private copy. If it is near,
// or the fragment is private, the copy is a loss. Which holds depends on the processor, the kernel
// and where the ranks run, so both ways are timed now and then.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "engine/move.hpp"

namespace stridepack::mpi::preload {

/// The longest fragment of the hosts' shared memory.
inline constexpr std::int64_t max_bounced_bytes = 32 << 10;

/// For one type and direction. Its fields guide a choice of speed only, so racing updates may be
/// lost.
class Bounce {
 public:
  void move(const detail::TypedBuffer& typed, std::byte* packed, std::int64_t begin,
            std::int64_t end) noexcept {
    if (end - begin < min_bounced_bytes || end - begin > max_bounced_bytes) {
      detail::move_range(typed, packed, begin, end);
    } else {
      choices_[end - begin <= short_fragment_bytes ? 0 : 1].move(typed, packed, begin, end);
    }
  }

 private:
  static constexpr std::int64_t min_bounced_bytes = 512;
  /// A message starts with a fragment of up to this size, whose bytes cost more each.
  static constexpr std::int64_t short_fragment_bytes = 4096;

  class Choice {
   public:
    void move(const detail::TypedBuffer& typed, std::byte* packed, std::int64_t begin,
              std::int64_t end) noexcept;

   private:
    std::atomic<std::uint32_t> fragments_ = 0;
    /// Rises when the bounce wins a trial, and falls when it loses.
    std::atomic<int> lead_ = 0;
    std::atomic<float> bounced_ns_per_byte_ = 0;
  };

  std::array<Choice, 2> choices_;
};

}  // namespace stridepack::mpi::preload
