// What the checks of random moves have in common.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "stridepack/datatype.hpp"
#include "support/random.hpp"

namespace stridepack::support {

using ByteSpan = std::span<const std::byte>;

/// These two throw `std::runtime_error`. `expected` may be the longer.
void require(bool holds, const char* otherwise);
void require_equal(ByteSpan actual, ByteSpan expected, const char* what);

std::string describe(const Datatype& type, std::int64_t count);

struct Fragment {
  std::int64_t position;
  std::int64_t length;
};

/// From one fragment to some hundreds, in order.
std::vector<Fragment> cut(std::int64_t size, Random& random);

}  // namespace stridepack::support
