#include "compiler/overlap.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "stridepack/stridepack.hpp"
#include "support/random.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;
using Verdict = Overlap::Verdict;

Overlap judge(const Datatype& type, int64_t count = 1) {
  return find_overlap(compile(type, count, ProgramKind::bytes), count * type.size());
}

TEST(Overlap, SortedStridesProveHugeLayouts) {
  EXPECT_EQ(judge(parse("region(1000000, 1, 1000000, -1000000, int32)")).verdict, Verdict::none);
  EXPECT_EQ(judge(parse("resized(0, 8, vector(1000000, 1, 1000000, int64))"), 1000000).verdict,
            Verdict::none);
}

TEST(Overlap, AStructOfArraysIsProvenArrayByArray) {
  const Datatype type = parse("resized(0, 8, struct([1, 1], [0, 8000000000], [int64, int32]))");
  EXPECT_EQ(judge(type, 1000000000).verdict, Verdict::none);
  EXPECT_NE(judge(type, 1000000001).verdict, Verdict::none);
}

TEST(Overlap, InterleavedItemsAreJudgedByTheFewThatCanMeet) {
  const int64_t many = int64_t{1} << 40;
  EXPECT_EQ(judge(parse("resized(0, 2, hvector(2, 1, 7, int8))"), many).verdict, Verdict::none);
  const Overlap overlap = judge(parse("resized(0, 2, hvector(2, 1, 8, int8))"), many);
  EXPECT_EQ(overlap.verdict, Verdict::found);
  EXPECT_EQ(overlap.offset, 8);
}

TEST(Overlap, AZeroStrideIsFoundBeyondTheBudget) {
  EXPECT_EQ(judge(parse("hvector(2, 1, 0, vector(1000000000, 1, 2, int8))")).verdict,
            Verdict::found);
}

TEST(Overlap, ShuffledListsAreDecidedWhetherDenseOrSparse) {
  support::Random random(4);
  std::vector<int64_t> indices(20000);
  for (const int64_t spacing : {1, 100000}) {
    for (std::size_t i = 0; i < indices.size(); ++i) indices[i] = spacing * static_cast<int64_t>(i);
    random.shuffle(indices);
    EXPECT_EQ(judge(indexed_block(1, indices, int32)).verdict, Verdict::none);
    indices.back() = indices[7];
    const Overlap overlap = judge(indexed_block(1, indices, int32));
    EXPECT_EQ(overlap.verdict, Verdict::found);
    EXPECT_EQ(overlap.offset, 4 * indices[7]);
  }
}

// Item i writes bytes i and far + i, so the overlap starts only with item `far`.
TEST(Overlap, AnUndecidedLayoutUnpacksInStreamOrder) {
  const int64_t far = overlap_budget_blocks;
  const int64_t count = far + 100;
  const Datatype type = resized(0, 1, hvector(2, 1, far, int8));
  ASSERT_EQ(judge(type, count).verdict, Verdict::undecided);

  const std::vector<std::byte> packed = support::Random(5).bytes(2 * count);
  std::vector<std::byte> expected(far + count);
  for (int64_t i = 0; i < count; ++i) {
    expected[i] = packed[2 * i];
    expected[far + i] = packed[2 * i + 1];
  }
  std::vector<std::byte> memory(far + count);
  unpack(type, count, packed, memory, {.threads = 2});
  EXPECT_TRUE(memory == expected);

  // A reduction counts each arrival of a byte that comes twice.
  std::vector<std::int8_t> sums(far + count);
  unpack(type, count, std::vector<std::int8_t>(2 * count, 1), sums,
         {.reduction = Reduction::sum, .threads = 2});
  EXPECT_EQ(std::ranges::count(sums, 2), count - far);
  EXPECT_EQ(std::ranges::count(sums, 1), 2 * far);
}

}  // namespace
}  // namespace stridepack::detail
