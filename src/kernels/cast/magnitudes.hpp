// Looking for floats in a range of magnitudes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stridepack::detail {

/// Whether any of at least `cast_block_elements` floats has, without its sign, a code from `least`
/// to `most`.
using FindMagnitude = bool (*)(const std::byte* floats, std::int64_t count, std::uint64_t least,
                               std::uint64_t most);

/// For floats of 2, 4 or 8 bytes.
FindMagnitude find_magnitude(std::int64_t float_bytes);

}  // namespace stridepack::detail
