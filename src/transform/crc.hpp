// CRC-32C in pieces. A remainder here is raw: nothing is inverted at either end.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stridepack::detail {

/// The remainder after `bytes` more bytes.
std::uint32_t crc_update(std::uint32_t remainder, const std::byte* data, std::int64_t bytes);

/// The remainder after `bytes` more zeros, in logarithmic time. The CRC is linear, so that of a
/// stream is the XOR of its pieces' remainders, each shifted by the bytes that follow it.
std::uint32_t crc_shift(std::uint32_t remainder, std::int64_t bytes);

}  // namespace stridepack::detail
