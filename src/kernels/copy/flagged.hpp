// Copying the elements of a row that a mask selects.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stridepack::detail {

/// Copies each of `count` adjacent elements whose flag is not zero. It may read the others, but
/// does not write them. No branch depends on a flag.
using FlaggedCopy = void (*)(std::byte* to, const std::byte* from, const std::byte* flags,
                             std::int64_t count);

/// For elements of 1, 2, 4, 8 or 16 bytes. If it `repeats`, the source is one element.
FlaggedCopy flagged_copy(std::int64_t element_bytes, bool repeats);

}  // namespace stridepack::detail
