// Any short pattern that repeats at a stride, gathered into dense bytes by shuffles.
//
// A step loads one or more 16-byte windows of the source, shuffles the wanted bytes of each into
// place, and stores all 16. The next step overwrites any excess. A few steps move a group of units,
// and the same steps then serve the next group. That covers short strides, odd blocks, reversed
// runs, swapped channels and small records alike.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace stridepack::detail {

inline constexpr std::int64_t window_bytes = 16;
/// In all the steps of a group, so that their indices stay in registers.
inline constexpr int max_windows = 6;
/// No step may read a longer gap: it could lie between two allocations.
inline constexpr std::int64_t max_gap_bytes = 63;

struct Window {
  std::int64_t offset = 0;
  /// The byte of the window for each byte of the store, or `no_byte`.
  alignas(window_bytes) std::array<std::uint8_t, window_bytes> indices{};

  static constexpr std::uint8_t no_byte = 0x80;
};

struct ShufflePlan {
  std::int64_t units = 0;  ///< In a group.
  std::int64_t from_stride = 0;
  std::int64_t to_stride = 0;  ///< Both from unit to unit.
  /// The windows reach into this many units after a group, which the caller must move afterwards.
  std::int64_t spare_units = 0;
  int steps = 0;
  int windows_per_step = 0;
  std::array<std::int64_t, max_windows> to_offsets{};  ///< Of each step.
  std::array<Window, max_windows> windows;

  /// The time for a unit, in exact moves. A step's store counts for more than one, as it is
  /// unaligned and overlaps the next. Set by records of 2 to 6 fields on a Zen 3.
  [[nodiscard]] double cost() const {
    return steps * (1 + 0.5 * windows_per_step) / static_cast<double>(units);
  }
};

/// The cheapest plan, if there is one. Byte i of a unit comes from
/// `sources[i]`, and units are `stride_bytes` apart in the source.
std::optional<ShufflePlan> plan_shuffle(std::span<const std::int64_t> sources,
                                        std::int64_t stride_bytes);

struct ShuffleRows {
  std::int64_t count = 1;
  std::int64_t to_pitch = 0;
  std::int64_t from_pitch = 0;
};

/// Moves `units` of each row, at least a group. The last group overlaps the one before if it has
/// to.
using Shuffle = void (*)(std::byte* to, const std::byte* from, const ShufflePlan& plan,
                         std::int64_t units, const ShuffleRows& rows);

/// Null on an instruction set without shuffles.
Shuffle shuffle(const ShufflePlan& plan);

}  // namespace stridepack::detail
