#include "support/random.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>

namespace stridepack::support {

// SplitMix64.
std::uint64_t Random::next() {
  std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

std::int64_t Random::between(std::int64_t low, std::int64_t high) {
  const auto choices = static_cast<std::uint64_t>(high - low + 1);
  if (high < low || choices == 0) throw std::invalid_argument("the range is empty");
  return low + static_cast<std::int64_t>(next() % choices);
}

std::int64_t Random::magnitude(std::int64_t high) {
  const auto bits = static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(high)));
  const std::int64_t low = std::int64_t{1} << between(0, bits - 1);
  return between(low, std::min(2 * low - 1, high));
}

void Random::fill(std::span<std::byte> bytes) {
  for (; bytes.size() >= sizeof(std::uint64_t); bytes = bytes.subspan(sizeof(std::uint64_t))) {
    const std::uint64_t word = next();
    std::memcpy(bytes.data(), &word, sizeof(word));
  }
  for (std::byte& each : bytes) each = static_cast<std::byte>(next());
}

std::vector<std::byte> Random::bytes(std::int64_t size) {
  std::vector<std::byte> result(size);
  fill(result);
  return result;
}

}  // namespace stridepack::support
