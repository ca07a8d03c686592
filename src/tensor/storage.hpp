// Between elements as a format stores them and their plain values.
#pragma once

#include <cstddef>
#include <cstdint>

#include "stridepack/dtype.hpp"

namespace stridepack::detail {

inline bool stores_values(const Format& format) {
  return !format.swapped && !format.negated && !format.conjugated;
}

// For adjacent elements of whole bytes, in buffers that do not overlap.
void decode(const Format& format, std::byte* values, const std::byte* stored, std::int64_t bytes);
void encode(const Format& format, std::byte* stored, const std::byte* values, std::int64_t bytes);

}  // namespace stridepack::detail
