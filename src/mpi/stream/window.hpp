// The fragments of one stream that are under way.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "mpi/messages/operation.hpp"
#include "mpi/shared_segment.hpp"
#include "stridepack/mpi_stream.hpp"

namespace stridepack::mpi {

/// Each fragment is a message. With a ring, the data lies there and the message is one byte.
class Window {
 public:
  /// The messages in flight.
  static constexpr std::int64_t slots = 4;

  /// Short fragments overlap the stages sooner, and long ones cost less each. Set on a Zen 3.
  static std::int64_t default_fragment_bytes(std::int64_t bytes) {
    const auto share = static_cast<std::uint64_t>(bytes / (min_ring_laps * ring_fragments));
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

  /// Makes a ring, if the stream is long enough to repay mapping it.
  SegmentName offer_ring() {
    if (bytes_ >= min_ring_stream_bytes && fragments_ >= min_ring_laps * ring_fragments) {
      ring_ = SharedSegment::create(ring_fragments * fragment_bytes_);
    }
    return ring_.name();
  }
  SegmentName take_ring(SegmentName offered) {
    ring_ = SharedSegment::attach(offered, ring_fragments * fragment_bytes_);
    return ring_.name();
  }
  void drop_ring() { ring_ = {}; }

  [[nodiscard]] std::int64_t fragments() const { return fragments_; }
  Operation& operator[](std::int64_t fragment) { return slots_[fragment % slots]; }

  /// Returns the length of the fragment's message.
  std::int64_t pack(std::int64_t fragment, Packer& packer) {
    const std::span message = (*this)[fragment].payload.staging();
    if (!ring_.name().valid()) return static_cast<std::int64_t>(packer.pack(message));
    std::atomic_thread_fence(std::memory_order_acquire);
    packer.pack(in_ring(fragment));
    std::atomic_thread_fence(std::memory_order_release);
    message[0] = {};
    return 1;
  }

  void unpack(std::int64_t fragment, std::int64_t message_bytes, Unpacker& unpacker) {
    if (!ring_.name().valid() || message_bytes == 0) {
      unpacker.unpack((*this)[fragment].payload.staging().first(message_bytes));
      return;
    }
    std::atomic_thread_fence(std::memory_order_acquire);
    unpacker.unpack(in_ring(fragment));
    std::atomic_thread_fence(std::memory_order_release);
  }

 private:
  /// The sender packs fragment i once i - slots has been matched, and the receiver posts that
  /// receive once it has unpacked i - 2 * slots.
  static constexpr std::int64_t ring_fragments = 2 * slots;
  /// Set by the page faults of a new ring, on a Zen 3.
  static constexpr std::int64_t min_ring_laps = 8;
  static constexpr std::int64_t min_ring_stream_bytes = std::int64_t{8} << 20;

  [[nodiscard]] std::span<std::byte> in_ring(std::int64_t fragment) const {
    const std::int64_t bytes = std::min(fragment_bytes_, bytes_ - fragment * fragment_bytes_);
    return {ring_.data() + fragment % ring_fragments * fragment_bytes_,
            static_cast<std::size_t>(bytes)};
  }

  std::array<Operation, slots> slots_;
  SharedSegment ring_;
  std::int64_t bytes_ = 0;
  std::int64_t fragment_bytes_ = 0;
  std::int64_t fragments_ = 0;
};

}  // namespace stridepack::mpi
