#include "kernels/copy/flags.hpp"

#include "base/pieces.hpp"

namespace stridepack::detail {

using std::int64_t;

int64_t count_flags(std::span<const std::byte> flags) {
  int64_t count = 0;
  // Sums that fit in a byte are vectorised a byte to a lane.
  for (const auto [start, length] : Pieces(0, std::ssize(flags), 240)) {
    std::uint8_t set = 0;
    for (int64_t i = start; i < start + length; ++i) {
      set += static_cast<std::uint8_t>(flags[i] != std::byte{0});
    }
    count += set;
  }
  return count;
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
