// Packing into memory that another core holds, and unpacking from it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "base/pieces.hpp"
#include "exchange/message.hpp"

namespace stridepack::exchange {

/// Set on a Zen 5, where a longer fragment and its copy no longer fit the second-level cache.
inline constexpr std::int64_t max_bounced_bytes = 256 << 10;

/// An aligned `memcpy` takes over another core's cache lines about twice as fast as a kernel does,
/// so the kernels work on a private copy of each fragment.
class Bounce {
 public:
  /// The message passes through `shared_bytes` of shared memory.
  Bounce(Message message, std::int64_t shared_bytes)
      : message_(std::move(message)),
        fragment_bytes_(message_.fragment_bytes != 0 ? message_.fragment_bytes : message_.bytes),
        packs_(fragment_bytes_ >= min_bounced_bytes && fragment_bytes_ <= max_bounced_bytes &&
               shared_bytes < detail::streaming_bytes()),
        unpacks_(packs_ && (message_.bytes < min_prefetched_bytes ||
                            std::ranges::any_of(
                                message_.pieces,
                                [](const Mover* piece) { return transposes(piece->at(0)); }))) {}

  [[nodiscard]] std::int64_t bytes() const { return message_.bytes; }

  // The range is as for `Message::move`, and starts at `shared`.
  void pack(Step& step, std::byte* shared, std::int64_t begin, std::int64_t end) const {
    if (!packs_) return message_.move(step, shared, begin, end);
    for (const detail::Piece part : detail::Pieces(begin, end, fragment_bytes_)) {
      message_.move(step, step.bounce, part.begin, part.end());
      std::memcpy(shared + (part.begin - begin), step.bounce, part.length);
    }
  }

  void unpack(Step& step, std::byte* shared, std::int64_t begin, std::int64_t end) const {
    if (!unpacks_) return message_.move(step, shared, begin, end);
    for (const detail::Piece part : detail::Pieces(begin, end, fragment_bytes_)) {
      std::memcpy(step.bounce, shared + (part.begin - begin), part.length);
      message_.move(step, step.bounce, part.begin, part.end());
    }
  }

 private:
  // Set by the standard and the varied workloads on a Zen 5.
  static constexpr std::int64_t min_bounced_bytes = 1024;
  /// The hardware fetches ahead of a kernel that reads this much in order.
  static constexpr std::int64_t min_prefetched_bytes = 64 << 10;

  Message message_;
  std::int64_t fragment_bytes_;
  bool packs_;
  bool unpacks_;
};

}  // namespace stridepack::exchange
