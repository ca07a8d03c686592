#include "support/trials.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "stridepack/notation.hpp"

namespace stridepack::support {

using std::int64_t;

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

void require_equal(ByteSpan actual, ByteSpan expected, const char* what) {
  if (actual.empty() || std::memcmp(actual.data(), expected.data(), actual.size()) == 0) return;
  throw std::runtime_error(fmt::format("{} differ at byte {} of {}", what,
                                       std::ranges::mismatch(actual, expected).in1 - actual.begin(),
                                       actual.size()));
}

std::string describe(const Datatype& type, int64_t count) {
  return fmt::format("{} x {:.2000}", count, to_string(type));
}

std::vector<Fragment> cut(int64_t size, Random& random) {
  const int64_t longest = size / random.magnitude(64) + 1;
  const bool even = random.one_in(3);
  std::vector<Fragment> fragments;
  for (int64_t position = 0; position < size; position += fragments.back().length) {
    const int64_t length = even ? longest : random.magnitude(longest + 1) - 1;
    fragments.push_back({position, std::min(length, size - position)});
  }
  return fragments;
}

}  // namespace stridepack::support
