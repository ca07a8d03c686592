// Finding the bytes of a mask that are not zero.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace stridepack::detail {

struct FlagCounts {
  std::int64_t set = 0;
  std::int64_t runs = 0;  ///< Of set flags.
};

/// There is at least one flag.
FlagCounts count_flags(std::span<const std::byte> flags);

/// The first position from `start` whose flag is `set`, or else the number of flags.
std::int64_t find_flag(std::span<const std::byte> flags, std::int64_t start, bool set);

/// The positions of the set flags. `positions` has room for all flags.
std::span<std::int32_t> list_flags(std::span<const std::byte> flags, std::int32_t* positions);

}  // namespace stridepack::detail
