// The fragments of one stream that are under way.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>

#include "base/arithmetic.hpp"
#include "base/bounce.hpp"
#include "base/fail.hpp"
#include "exchange/shared/ring.hpp"
#include "exchange/shared/segment.hpp"
#include "mpi/messages/operation.hpp"
#include "mpi/stream/record.hpp"
#include "stridepack/mpi_stream.hpp"

namespace stridepack::mpi {

/// Each fragment is a message, unless the two ends share a ring.
class Window {
 public:
  static constexpr std::int64_t slots = 4;

  /// Short fragments overlap the stages sooner, and long ones cost less each. Set on a Zen 3.
  static std::int64_t default_fragment_bytes(std::int64_t bytes) {
    const auto share = static_cast<std::uint64_t>(bytes / min_ring_fragments);
    return static_cast<std::int64_t>(
        std::bit_floor(std::clamp<std::uint64_t>(share, 64 << 10, 512 << 10)));
  }

  void allocate(std::int64_t bytes, std::int64_t fragment_bytes) {
    if (fragment_bytes < 1 || fragment_bytes > max_fragment_bytes) {
      detail::fail(ErrorCode::invalid_argument, "fragment_bytes is {}, not from 1 to {}",
                   fragment_bytes, max_fragment_bytes);
    }
    bytes_ = bytes;
    fragment_bytes_ = fragment_bytes;
    fragments_ = detail::divide_up(bytes, fragment_bytes);
    for (std::int64_t i = 0; i < std::min(slots, fragments_); ++i) {
      slots_[i].payload = Payload::staged(std::min(bytes, fragment_bytes));
    }
  }

  /// Makes a ring and names it in the header, if the stream is long enough to repay mapping it.
  void offer_ring(Record& header) {
    if (bytes_ < min_ring_stream_bytes || fragments_ < min_ring_fragments) return;
    if (segment_bytes() > exchange::max_shared_bytes()) return;
    use(exchange::SharedSegment::create(segment_bytes()), header);
  }
  /// Names the header's ring in the verdict, if it can be attached.
  void take_ring(const Record& header, Record& verdict) {
    if (header.segment < 0 || exchange::max_shared_bytes() == 0) return;
    use(exchange::SharedSegment::attach({header.segment, header.cookie, segment_bytes()}), verdict);
  }
  void drop_ring() {
    ring_.reset();
    segment_ = {};
  }
  exchange::Ring* ring() { return ring_ ? &*ring_ : nullptr; }

  [[nodiscard]] std::int64_t fragments() const { return fragments_; }
  Operation& operator[](std::int64_t fragment) { return slots_[fragment % slots]; }

  /// Calls `move` with a fragment of the ring, or with a private copy of it.
  template <class Move>
  void move_shared(bool packs, std::span<std::byte> fragment, const Move& move) {
    // The ring leaves the buffers for MPI unused.
    trials_.run({packs, fragment.data(), slots_[0].payload.staging().data(), std::ssize(fragment)},
                [&](std::byte* packed) { move(std::span(packed, fragment.size())); });
  }

 private:
  /// Set by the page faults of a new ring, on a Zen 3.
  static constexpr std::int64_t min_ring_fragments = 64;
  static constexpr std::int64_t min_ring_stream_bytes = std::int64_t{8} << 20;

  [[nodiscard]] exchange::Ring::Shape shape() const { return {fragment_bytes_, slots}; }
  /// Odd, unlike that of 0.1.0's other ring, so that either end declines the other's segment.
  [[nodiscard]] std::int64_t segment_bytes() const { return shape().bytes() + 1; }

  void use(exchange::SharedSegment segment, Record& record) {
    segment_ = std::move(segment);
    if (segment_) ring_.emplace(segment_.data(), shape());
    record.segment = static_cast<std::int32_t>(segment_.name().id);
    record.cookie = segment_.name().cookie;
  }

  std::array<Operation, slots> slots_;
  exchange::SharedSegment segment_;
  std::optional<exchange::Ring> ring_;
  detail::BounceTrials trials_;
  std::int64_t bytes_ = 0;
  std::int64_t fragment_bytes_ = 0;
  std::int64_t fragments_ = 0;
};

}  // namespace stridepack::mpi
