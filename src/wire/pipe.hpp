// Shared memory for the tiles that one rank sends to another of its machine.
//
// The writer offers it in its envelopes, and uses it once the reader has marked it as attached. So
// neither ever waits for the other to set it up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "exchange/shared/ring.hpp"
#include "exchange/shared/segment.hpp"

namespace stridepack::wire {

/// One end. Fragments are numbered from 0, across all messages.
class Pipe {
 public:
  /// Set by views of 64 KiB to 256 MiB on a Zen 5.
  static constexpr exchange::Ring::Shape shape{.fragment_bytes = 128 << 10, .slots = 8};

  /// Both return null if the system refuses, or if `max_shared_bytes` leaves no room for
  /// `pipes_in_use` and this one.
  static std::unique_ptr<Pipe> create(std::int64_t pipes_in_use);
  static std::unique_ptr<Pipe> attach(const exchange::SegmentName& name);

  explicit Pipe(exchange::SharedSegment segment);

  [[nodiscard]] exchange::SegmentName name() const { return segment_.name(); }
  [[nodiscard]] bool attached() const;

  // The writer's calls.
  /// Whether a message may follow those that are in it. Only one with their tag is sure to be
  /// received after them. With `at_once`, its first fragment must not have to wait.
  bool admits(int tag, bool at_once);
  /// Returns the number of the first.
  std::int64_t reserve(int tag, std::int64_t fragments);
  /// Null until it is that fragment's turn, and there is room.
  std::byte* back(std::int64_t fragment);
  void push(std::int64_t bytes);
  /// Says that no more will be pushed.
  void close();

  // The reader's calls.
  /// Skips earlier fragments, whose heads a plain MPI call must have taken. Throws `mismatch` if
  /// this one will never come.
  std::optional<std::span<std::byte>> front(std::int64_t fragment);
  void pop();

 private:
  struct Flags;

  [[nodiscard]] Flags& flags() const;

  exchange::SharedSegment segment_;
  exchange::Ring ring_;
  std::int64_t passed_ = 0;
  std::int64_t reserved_ = 0;
  int tag_ = 0;
};

}  // namespace stridepack::wire
