#include "kernels/copy/flags.hpp"

#include <algorithm>
#include <cstring>

namespace stridepack::detail {

using std::int64_t;

FlagCounts count_flags(std::span<const std::byte> flags) {
  const auto is_set = [&](int64_t i) {
    return static_cast<std::uint8_t>(flags[i] != std::byte{0});
  };
  FlagCounts counts{is_set(0), is_set(0)};
  // Sums that fit in a byte are vectorised a byte to a lane.
  constexpr int64_t batch = 240;
  for (int64_t start = 1; start < std::ssize(flags); start += batch) {
    std::uint8_t set = 0;
    std::uint8_t runs = 0;
    for (int64_t i = start, end = std::min(start + batch, std::ssize(flags)); i < end; ++i) {
      set += is_set(i);
      runs += static_cast<std::uint8_t>(is_set(i) > is_set(i - 1));
    }
    counts.set += set;
    counts.runs += runs;
  }
  return counts;
}

int64_t find_flag(std::span<const std::byte> flags, int64_t start, bool set) {
  const int64_t size = std::ssize(flags);
  if (!set) {
    const void* zero = std::memchr(flags.data() + start, 0, size - start);
    return zero == nullptr ? size : static_cast<const std::byte*>(zero) - flags.data();
  }
  for (std::uint64_t word = 0; start + 8 <= size; start += 8) {
    std::memcpy(&word, &flags[start], sizeof word);
    if (word != 0) break;
  }
  while (start < size && flags[start] == std::byte{0}) ++start;
  return start;
}

std::span<std::int32_t> list_flags(std::span<const std::byte> flags, std::int32_t* positions) {
  std::size_t count = 0;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < flags.size(); ++i) {
    positions[count] = static_cast<std::int32_t>(i);
    count += static_cast<std::size_t>(flags[i] != std::byte{0});
  }
  return {positions, count};
}

}  // namespace stridepack::detail
