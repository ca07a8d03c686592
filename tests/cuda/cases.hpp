// What the cases of datatypes and of views have in common.
#pragma once

#include "cuda/rig.hpp"
#include "support/random.hpp"

namespace stridepack::support {

/// A distance that needs more than 32 bits, and allows the widest word.
inline constexpr std::int64_t far = (std::int64_t{1} << 32) + 48;

/// Random bytes on the device, with a copy on the host of what they should be.
struct Mirrored {
  /// Without `scatters`, `bytes` is aligned. With it, it has any alignment, and often a guard.
  Mirrored(std::int64_t size, Random& random, bool scatters) {
    const Flush flush = scatters && random.one_in(4) ? Flush::end : Flush::start;
    const std::int64_t margin = scatters && random.one_in(2) ? random.magnitude(31) : 0;
    buffer = rig::allocate(margin + size + margin, flush);
    all = random.bytes(margin + size + margin);
    rig::write(buffer.bytes.data(), all);
    bytes = buffer.bytes.subspan(margin, size);
    expected = std::span(all).subspan(margin, size);
  }

  [[nodiscard]] bool as_expected() const { return rig::read(buffer.bytes) == all; }

  rig::Buffer buffer;
  std::vector<std::byte> all;
  std::span<std::byte> bytes;
  std::span<std::byte> expected;
};

template <class Case>
void for_seeds(int seeds, const Case& run_case) {
  for (int seed = 0; seed < seeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    run_case(random);
  }
}

}  // namespace stridepack::support
