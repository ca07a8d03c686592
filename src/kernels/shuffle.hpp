// Any short pattern that repeats at a stride, gathered into dense bytes by shuffles.
//
// A step loads a 16-byte window of the source, shuffles the wanted bytes to its front, and stores
// all 16. The next step overwrites the excess. A few steps move a group of units, and the same
// steps then serve the next group. That covers short strides, odd blocks, reversed runs, swapped
// channels and small records alike.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace stridepack::detail {

inline constexpr std::int64_t window_bytes = 16;
inline constexpr int max_shuffle_steps = 6;
/// No step may read a longer gap: it could lie between two allocations.
inline constexpr std::int64_t max_gap_bytes = 63;

struct ShuffleStep {
  std::int64_t from_offset = 0;
  std::int64_t to_offset = 0;
  std::array<std::uint8_t, window_bytes> indices{};
};

struct ShufflePlan {
  std::int64_t units = 0;  ///< In a group.
  std::int64_t from_stride = 0;
  std::int64_t to_stride = 0;  ///< Both from group to group.
  /// The windows reach into this many units after a group, which the caller must move afterwards.
  std::int64_t spare_units = 0;
  int steps = 0;
  std::array<ShuffleStep, max_shuffle_steps> step;
};

/// The plan with the fewest steps per unit, if there is one. Byte i of a unit comes from
/// `sources[i]`, and units are `stride_bytes` apart in the source.
std::optional<ShufflePlan> plan_shuffle(std::span<const std::int64_t> sources,
                                        std::int64_t stride_bytes);

using Shuffle = void (*)(std::byte* to, const std::byte* from, const ShufflePlan& plan,
                         std::int64_t groups);

/// Null on an instruction set without shuffles.
Shuffle shuffle(const ShufflePlan& plan);

}  // namespace stridepack::detail
