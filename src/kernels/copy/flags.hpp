// Finding the bytes of a mask that are not zero.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace stridepack::detail {

std::int64_t count_flags(std::span<const std::byte> flags);

/// The positions of the set flags. `positions` has room for all flags.
std::span<std::int32_t> list_flags(std::span<const std::byte> flags, std::int32_t* positions);

}  // namespace stridepack::detail
