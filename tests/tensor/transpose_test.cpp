// The transpose kernel's panels, prefetches and streaming stores, which only large copies reach.
#include "kernels/copy/transpose.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "kernels/copy/strided.hpp"
#include "stridepack/instruction_set.hpp"
#include "support/guarded_buffer.hpp"
#include "support/random.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;

void try_staged_transpose(Random& random) {
  const int64_t width = random.pick({1, 2, 4, 8, 16, 32, 40, 64, 160, 256});
  const detail::TileTranspose transpose = detail::tile_transpose(width);
  if (transpose == nullptr) return;
  const int64_t rows = random.between(256, random.pick({600, 1500}) * (1 + width / 16)) / width + 1;
  const int64_t columns = random.between(64, random.pick({600, 5000})) / width + 1;
  // Without gaps, odd, in whole lines, or such that rows compete for the cache.
  const auto pitch_over = [&](int64_t elements) {
    const int64_t unit = random.pick({1, 1, 7, 64, 1024});
    return (elements * width + unit - 1) / unit * unit;
  };
  const int64_t from_pitch = pitch_over(columns);
  const int64_t to_pitch = pitch_over(rows);
  const int64_t from_bytes = (rows - 1) * from_pitch + columns * width;
  const int64_t to_bytes = (columns - 1) * to_pitch + rows * width;
  const int64_t before = random.between(0, 63);
  const GuardedBuffer source(from_bytes);
  const GuardedBuffer destination(before + to_bytes);
  const std::span from = source.bytes(from_bytes, random.pick({Flush::start, Flush::end}));
  const std::span to = destination.bytes(before + to_bytes, Flush::end);
  random.fill(from);
  random.fill(to);

  detail::Matrix matrix{&to[before], from.data(), to_pitch, from_pitch, rows, columns};
  if (random.one_in(3)) {
    matrix.from += (rows - 1) * from_pitch;
    matrix.from_pitch = -from_pitch;
  }
  if (random.one_in(3)) {
    matrix.to += (columns - 1) * to_pitch;
    matrix.to_pitch = -to_pitch;
  }
  std::vector<std::byte> expected(to.begin(), to.end());
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      std::copy_n(matrix.from + (row * matrix.from_pitch + column * width), width,
                  &expected[matrix.to - to.data() + column * matrix.to_pitch + row * width]);
    }
  }
  const detail::CacheHints hints{width > 16 || !random.one_in(4), random.one_in(2),
                                 random.one_in(2) ? matrix.from : nullptr};
  ASSERT_TRUE(transpose(matrix, width, hints));
  detail::finish_streaming();
  ASSERT_TRUE(std::ranges::equal(to, expected));
}

TEST(Transpose, StagedMatricesOfAnyPitchAndAlignment) {
  const std::string usual = instruction_set();
  const std::vector<std::string> sets = instruction_sets();
  for (int seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    use_instruction_set(sets[seed % sets.size()]);
    try_staged_transpose(random);
  }
  use_instruction_set(usual);
}

}  // namespace
}  // namespace stridepack::support
