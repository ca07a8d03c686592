// Views taken one element and one bit at a time, and random layouts to try them on.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "stridepack/layout.hpp"
#include "support/random.hpp"

namespace stridepack::support {

/// An element in the machine's byte order, with zeros after it.
using Element = std::array<std::byte, 16>;

/// The first bit of each element, in C order.
std::vector<std::int64_t> bit_offsets(const Layout& layout);

Element read_value(std::span<const std::byte> memory, std::int64_t bit, const Format& format);
void write_value(std::span<std::byte> memory, std::int64_t bit, const Format& format,
                 Element value);

Format random_format(Dtype dtype, Random& random);
Shape random_shape(std::int64_t max_elements, Random& random);

/// Permuted, stepped, reversed, padded and unaligned, from byte 0 on. Only with `may_repeat` does
/// it hold a bit twice.
Layout random_layout(const Format& format, const Shape& shape, bool may_repeat, Random& random);

Layout shifted(const Layout& layout, std::int64_t by_bits);
std::string describe(const Layout& layout);

}  // namespace stridepack::support
