// CRC-32C, and the CRC-32 of zip, in pieces. A remainder is of the first, and is raw: nothing is
// inverted at either end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace stridepack::detail {

/// The remainder after `bytes` more bytes.
std::uint32_t crc_update(std::uint32_t remainder, const std::byte* data, std::int64_t bytes);

/// The remainder after `bytes` more zeros, in logarithmic time. The CRC is linear, so that of a
/// stream is the XOR of its pieces' remainders, each shifted by the bytes that follow it.
std::uint32_t crc_shift(std::uint32_t remainder, std::int64_t bytes);

/// The CRC of some bytes, which is 0 for none, once `more` follow them.
std::uint32_t zip_crc(std::uint32_t crc, std::span<const std::byte> more);
std::uint32_t join_zip_crcs(std::uint32_t first, std::uint32_t second, std::int64_t second_bytes);

}  // namespace stridepack::detail
