// Plans of copies as values: what they choose, and that one serves any addresses.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <set>
#include <vector>

#include "faults/shortage.hpp"
#include "model.hpp"
#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "tensor/copy_plan.hpp"
#include "tensor/overlapping.hpp"
#include "tensor/tiling.hpp"

namespace stridepack::support {
namespace {

using detail::CopyPlan;
using std::int64_t;

TEST(CopyPlan, SaysHowItCopies) {
  using enum Dtype;
  const auto into = [](const Layout& from, Format to) {
    return explain_copy(from, Layout(to, from.shape()));
  };
  const Layout matrix(float32, {4096, 4096});
  const Layout window = matrix.region({1, 1}, {100, 128});
  EXPECT_EQ(into(matrix.slice(0, {0, 0}), bfloat16), "nothing to copy");
  EXPECT_EQ(explain_copy(matrix.transpose(), matrix.transpose()), "one block of 67108864 bytes");
  EXPECT_EQ(into(Layout(int4, {10, 6}), int4), "one block of 30 bytes");
  EXPECT_EQ(into(window, float32), "one pack of 51200 bytes, by strided");
  EXPECT_EQ(explain_copy(Layout(float32, {100, 128}), window),
            "one unpack of 51200 bytes, by strided");
  EXPECT_EQ(into(Layout(float32, {8, 8}).transpose(), float32), "one pass over blocks of 4 bytes");
  EXPECT_EQ(explain_copy(window, window), "one pass over blocks of 512 bytes");
  EXPECT_EQ(into(window, int4),
            "4 tiles of [32, 128], read by rows of 512 bytes, cast from float32 to int4, and "
            "written by bits");
  EXPECT_EQ(into(window, float16),
            "1 tile of [100, 128], read by rows of 512 bytes, cast from float32 to float16, and "
            "written by rows of 25600 bytes");
  EXPECT_REFUSED(explain_copy(matrix, window), mismatch, "[100, 128]");
  EXPECT_REFUSED(explain_copy(matrix, matrix.select(0, 0).broadcast(matrix.shape())), overlap,
                 "overlaps itself");

  if (instruction_set() == "scalar") return;
  Format swapped = float32;
  swapped.swapped = true;
  EXPECT_EQ(into(matrix.transpose(), float32), "one pack of 67108864 bytes, by transpose");
  EXPECT_EQ(
      into(matrix.reinterpret(swapped).transpose(), bfloat16),
      "256 tiles of [256, 256], read by rows of 1024 bytes, cast from byte-swapped float32 to "
      "bfloat16, and written by transpose");
}

/// The layouts and the plan that it was copied from are gone when it runs.
void try_plan_at_many_addresses(Random& random, int64_t max_elements) {
  const Dtype dtype = random.pick({Dtype::int4, Dtype::uint8, Dtype::float32, Dtype::complex128});
  const Format from_format = random_format(dtype, random);
  const Format to_format =
      random.one_in(2) && !from_format.padded ? from_format : random_format(dtype, random);
  if (from_format.padded && to_format.padded) return;
  const Shape shape = random_shape(max_elements, random);
  std::optional from = random_layout(from_format, shape, true, random);
  std::optional to = random_layout(to_format, shape, false, random);
  SCOPED_TRACE(describe(*from) + " to " + describe(*to));
  const std::vector<int64_t> reads = bit_offsets(*from);
  const std::vector<int64_t> writes = bit_offsets(*to);
  std::vector<std::byte> source(from->high_byte() + 64);
  std::vector<std::byte> memory(to->high_byte() + 64);
  std::optional first = CopyPlan(*from, *to, {.line_offset_bytes = random.between(0, 63)});
  const CopyPlan plan = *first;
  first.reset();
  from.reset();
  to.reset();

  detail::Scratch scratch;
  for (int round = 0; round < 2; ++round) {
    random.fill(source);
    random.fill(memory);
    const std::span in = std::span(source).subspan(random.between(0, 63));
    const int64_t shift = random.between(0, 63);
    std::vector<std::byte> expected = memory;
    for (std::size_t i = 0; i < reads.size(); ++i) {
      write_value(expected, 8 * shift + writes[i], to_format,
                  read_value(in, reads[i], from_format));
    }
    const auto run = [&] { plan.run({in.data(), memory.data() + shift}, scratch); };
    run();
    ASSERT_TRUE(memory == expected) << plan.describe();
    const auto again = [&] {
      retried(run);
      return std::string();
    };
    ASSERT_EQ(check_shortages(again), "the scenario allocates nothing") << plan.describe();
  }
}

TEST(CopyPlan, RunsAtAnyAddressesWithoutAllocating) {
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    Random random(seed);
    try_plan_at_many_addresses(random, seed % 10 == 0 ? 100'000 : 3000);
  }
}

TEST(CopyPlan, IsRightWhereverItExpectedTheDestinationsLines) {
  constexpr int64_t rows = 521;
  constexpr int64_t columns = 530;
  std::vector<std::int32_t> source(rows * columns);
  std::iota(source.begin(), source.end(), 0);
  std::vector<double> expected(source.size());
  for (int64_t i = 0; i < std::ssize(source); ++i) {
    expected[i] = source[i % rows * columns + i / rows];
  }
  const Layout from = Layout(Dtype::int32, {rows, columns}).transpose();
  for (const int64_t line_offset_bytes : {0, 8, 21, 56}) {
    std::vector<double> result(source.size(), -1);
    detail::Scratch scratch;
    CopyPlan(from, Layout(Dtype::float64, from.shape()), {.line_offset_bytes = line_offset_bytes})
        .run({std::as_bytes(std::span(source)).data(),
              std::as_writable_bytes(std::span(result)).data()},
             scratch, 2);
    EXPECT_TRUE(result == expected) << line_offset_bytes;
  }
}

TEST(CopyPlan, SlicesOfOneArrayThatShareNoByteNeedNoTemporary) {
  const View grid = View::allocate(Dtype::float64, {30, 31, 32});
  EXPECT_FALSE(detail::may_share(grid.select(2, 1), grid.select(2, -1)));
  EXPECT_FALSE(detail::may_share(grid.slice(1, {0, {}, 2}), grid.slice(1, {1, {}, 2}).transpose()));
  EXPECT_TRUE(detail::may_share(grid.select(2, 1), grid.select(1, -1)));
}

TEST(Tiling, TilesHoldEachElementOnceAndHaveTheLengthsOfTheirKind) {
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const Shape shape = random_shape(2000, random);
    const Layout from = random_layout(Dtype::int16, shape, true, random);
    const Layout to = random_layout(Dtype::int16, shape, false, random);
    if (to.elements() == 0) continue;
    SCOPED_TRACE(describe(from) + " to " + describe(to));
    const detail::Axes axes(shape, {&from, &to}, detail::source_side);
    const int64_t most = random.magnitude(500);
    detail::Tiling tiling(axes, {random.magnitude(8), random.magnitude(8)},
                          [&](const auto& lengths) { return volume(lengths) <= most; });
    const auto axis = static_cast<int>(random.between(0, axes.rank() - 1));
    if (const int64_t length = tiling.lengths()[axis]; length < axes.axes[axis].length) {
      tiling.shift(axis, random.between(0, length - 1));
    }
    std::set<Shape> seen;
    for (int64_t number = 0; number < tiling.count(); ++number) {
      const detail::Tile tile = tiling[number];
      ASSERT_LT(tile.kind, tiling.kinds());
      ASSERT_TRUE(std::ranges::equal(tile.lengths, tiling.lengths_of(tile.kind)));
      for (int64_t element = 0; element < volume(tile.lengths); ++element) {
        ASSERT_TRUE(seen.insert(tile.index_of(axes, element)).second);
      }
    }
    ASSERT_EQ(std::ssize(seen), to.elements());
  }
}

}  // namespace
}  // namespace stridepack::support
