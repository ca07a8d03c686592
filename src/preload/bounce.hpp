// Moving a fragment that may lie in shared memory, in place or by way of a private copy.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/trials.hpp"
#include "engine/move.hpp"

namespace stridepack::mpi::preload {

/// The longest fragment of the hosts' shared memory.
inline constexpr std::int64_t max_bounced_bytes = 32 << 10;

/// For one type and direction, and any number of threads.
class Bounce {
 public:
  void move(const detail::TypedBuffer& typed, std::byte* packed, std::int64_t begin,
            std::int64_t end) noexcept {
    if (end - begin < min_bounced_bytes || end - begin > max_bounced_bytes) {
      detail::move_range(typed, packed, begin, end);
    } else {
      move_by_trials(typed, packed, begin, end);
    }
  }

 private:
  static constexpr std::int64_t min_bounced_bytes = 512;
  /// A message starts with a fragment of up to this size, whose bytes cost more each.
  static constexpr std::int64_t short_fragment_bytes = 4096;

  void move_by_trials(const detail::TypedBuffer& typed, std::byte* packed, std::int64_t begin,
                      std::int64_t end) noexcept;

  std::array<detail::BounceTrials, 2> trials_;
};

}  // namespace stridepack::mpi::preload
