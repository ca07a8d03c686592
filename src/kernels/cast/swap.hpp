// Reversing the bytes of scalars.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stridepack::detail {

/// Copies `bytes` of adjacent scalars between buffers that do not overlap, reversing each.
using SwapBytes = void (*)(std::byte* to, const std::byte* from, std::int64_t bytes);

/// For scalars of 2, 4, 8 and 16 bytes.
SwapBytes swap_bytes(std::int64_t scalar_bytes);

}  // namespace stridepack::detail
