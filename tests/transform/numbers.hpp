// The oracle for casts. Values are `long double`, which holds each exactly, and a narrow float is
// rounded by searching the list of all its values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "stridepack/dtype.hpp"

namespace stridepack::numbers {

/// The bits of a real element.
using Code = std::uint64_t;

/// Every dtype apart from the complex ones.
std::vector<Dtype> real_dtypes();
bool is_float(Dtype dtype);
/// For a float.
bool has_infinity(Dtype dtype);
/// An element under 8 bits takes a byte.
int bytes_of(Dtype dtype);

long double decode(Dtype dtype, Code code);
/// Empty if the dtype can't hold the value.
std::optional<Code> encode(Dtype dtype, long double value, Overflow overflow = Overflow::saturate);
/// Whether two codes are equal, or are NaNs of one sign.
bool alike(Dtype dtype, Code a, Code b);

/// Each of the values of a float under 32 bits, or of tfloat32, from the least magnitude up. The
/// last is the first that overflows.
const std::vector<long double>& ladder(Dtype dtype);

std::vector<std::byte> to_bytes(Dtype dtype, std::span<const Code> codes);
Code code_at(Dtype dtype, std::span<const std::byte> bytes, std::int64_t index);

}  // namespace stridepack::numbers
