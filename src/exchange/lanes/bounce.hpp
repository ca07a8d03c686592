// A message that passes through shared memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/bounce.hpp"
#include "base/pieces.hpp"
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
      trials_.run({direction == detail::Direction::pack, shared + (part.begin - begin), step.bounce,
                   part.length},
                  [&](std::byte* packed) { message_.move(step, packed, part.begin, part.end()); });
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
