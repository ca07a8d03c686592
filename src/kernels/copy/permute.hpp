// Any pattern of nearby bytes, moved by masked loads and stores.
//
// A step loads the wanted bytes of a 64-byte window, permutes them, and stores them into a window
// of the other side. The masks leave all other bytes untouched, so this serves both directions, and
// units that lie anywhere. One step moves a group of small units, and a large unit takes several.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "kernels/copy/record.hpp"
#include "kernels/direction.hpp"

namespace stridepack::detail {

inline constexpr std::int64_t permute_bytes = 64;
/// So that their masks and indices stay in registers.
inline constexpr int max_permute_steps = 4;

/// Bit i of a mask stands for the byte at `offset + i`.
struct MaskedWindow {
  std::int64_t offset = 0;
  std::uint64_t mask = 0;
};

struct PermuteStep {
  MaskedWindow memory;
  MaskedWindow packed;
  /// The byte of the load for each byte of the store.
  std::array<std::uint8_t, permute_bytes> indices{};
};

struct PermutePlan {
  std::int64_t units = 1;  ///< In a group. If there are several, one step moves them.
  std::int64_t unit_bytes = 0;
  std::int64_t stride_bytes = 0;  ///< From unit to unit in memory.
  std::int64_t span_bytes = 0;    ///< From a unit's lowest byte to the end of its highest.
  std::vector<PermuteStep> steps;
};

/// For groups of up to `max_units`, which have these fields. Units may reach into each other only
/// if they have no gaps. Nothing if a unit takes too many steps.
std::optional<PermutePlan> plan_permute(Direction direction, std::span<const RecordField> fields,
                                        std::int64_t stride_bytes, std::int64_t max_units);

/// Memory is prefetched this many groups ahead.
inline constexpr std::int64_t groups_ahead = 16;

/// Each moves `units` that are adjacent in the packed stream, and touches no byte outside them.
struct Permutes {
  void (*run)(const PermutePlan& plan, std::byte* memory, std::byte* packed,
              std::int64_t units) = nullptr;
  /// Such a run in each row.
  void (*rows)(const PermutePlan& plan, std::byte* memory, std::byte* packed, std::int64_t units,
               std::int64_t rows, std::int64_t pitch_bytes) = nullptr;
  /// For groups of one unit. There are `groups_ahead` more origins than units.
  void (*list)(const PermutePlan& plan, std::byte* memory, std::byte* packed,
               const std::int64_t* origins, std::int64_t units) = nullptr;
};

/// Whether the instruction set in use has masks and permutes of bytes.
bool has_permutes();

/// Null without them.
Permutes permutes(Direction direction, const PermutePlan& plan);

}  // namespace stridepack::detail
