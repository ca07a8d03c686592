// Packing into memory that another core holds, and unpacking from it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "base/pieces.hpp"
#include "base/trials.hpp"
#include "exchange/message.hpp"

namespace stridepack::exchange {

/// Set on a Zen 5, where a longer fragment and its copy no longer fit the second-level cache.
inline constexpr std::int64_t max_bounced_bytes = 256 << 10;

/// One end of a message. Where that is faster, the kernels work on a private copy of each fragment.
class Bounce {
 public:
  /// The message passes through `shared_bytes` of shared memory.
  Bounce(Message message, std::int64_t shared_bytes)
      : message_(std::move(message)),
        fragment_bytes_(message_.fragment_bytes != 0 ? message_.fragment_bytes : message_.bytes),
        may_bounce_(fragment_bytes_ >= min_bounced_bytes && fragment_bytes_ <= max_bounced_bytes &&
                    shared_bytes < detail::streaming_bytes()) {}

  [[nodiscard]] std::int64_t bytes() const { return message_.bytes; }

  /// The range is as for `Message::move`, and starts at `shared`.
  template <detail::Direction direction>
  void move(Step& step, std::byte* shared, std::int64_t begin, std::int64_t end) {
    if (!may_bounce_) return message_.move(step, shared, begin, end);
    for (const detail::Piece part : detail::Pieces(begin, end, fragment_bytes_)) {
      std::byte* const fragment = shared + (part.begin - begin);
      trials_.run(part.length, [&](bool bounces) {
        constexpr bool packs = direction == detail::Direction::pack;
        if (bounces && !packs) std::memcpy(step.bounce, fragment, part.length);
        message_.move(step, bounces ? step.bounce : fragment, part.begin, part.end());
        if (bounces && packs) std::memcpy(fragment, step.bounce, part.length);
      });
    }
  }

 private:
  /// Set by the standard and the varied workloads on a Zen 5.
  static constexpr std::int64_t min_bounced_bytes = 1024;

  Message message_;
  std::int64_t fragment_bytes_;
  bool may_bounce_;
  detail::BounceTrials trials_;
};

}  // namespace stridepack::exchange
