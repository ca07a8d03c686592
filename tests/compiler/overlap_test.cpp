#include "compiler/overlap.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "support/oracle.hpp"
#include "support/random_type.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;
using Verdict = Overlap::Verdict;

Overlap judge(const Datatype& type, int64_t count = 1) {
  return find_overlap({compile(type, count, ProgramKind::bytes), count * type.size()});
}

TEST(Overlap, SortedStridesProveHugeLayouts) {
  EXPECT_EQ(judge(parse("region(1000000, 1, 1000000, -1000000, int32)")).verdict, Verdict::none);
  EXPECT_EQ(judge(parse("resized(0, 8, vector(1000000, 1, 1000000, int64))"), 1000000).verdict,
            Verdict::none);
}

TEST(Overlap, AStructOfArraysIsProvenArrayByArray) {
  const Datatype type = parse("resized(0, 8, struct([1, 1], [0, 8000000000], [int64, int32]))");
  EXPECT_EQ(judge(type, 1000000000).verdict, Verdict::none);
  EXPECT_EQ(judge(type, 1000000001).offset, 8000000000);
}

TEST(Overlap, InterleavedItemsAreJudgedByTheFewThatCanMeet) {
  const int64_t many = int64_t{1} << 40;
  EXPECT_EQ(judge(parse("resized(0, 2, hvector(2, 1, 7, int8))"), many).verdict, Verdict::none);
  const Overlap overlap = judge(parse("resized(0, 2, hvector(2, 1, 8, int8))"), many);
  EXPECT_EQ(overlap.verdict, Verdict::found);
  EXPECT_EQ(overlap.offset, 8);
}

TEST(Overlap, AZeroStrideIsFoundInAHugeLayout) {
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

TEST(Overlap, IsRefusedHoweverLateInTheStreamItComes) {
  constexpr int64_t n = 5'000'000;
  const auto unpacker = [](const Datatype& type, int64_t count = 1) {
    return Unpacker(type, count, unchecked(nullptr));
  };
  EXPECT_REFUSED(unpacker(parse("hvector(3000, 1, 4, vector(3000, 1, 2999, int32))")), overlap,
                 "offset 11996 ");
  const auto two_runs = [&](int64_t second) {
    return structure({1, 1}, {0, second}, {vector(n, 1, 2, int32), vector(n, 1, 3, int32)});
  };
  EXPECT_REFUSED(unpacker(two_runs(8 * (n - 1))), overlap, "offset 39999992 ");
  EXPECT_EQ(unpacker(two_runs(8 * (n - 1) - 4)).size(), 8 * n);
  // Item i has bytes i and n + i.
  const Datatype pair = resized(0, 1, hvector(2, 1, n, int8));
  EXPECT_EQ(unpacker(pair, n).size(), 2 * n);
  EXPECT_REFUSED(unpacker(pair, n + 1), overlap, "offset 5000000 ");
}

std::vector<int64_t> shuffled(int64_t count, int64_t spacing) {
  std::vector<int64_t> indices(count);
  for (int64_t i = 0; i < count; ++i) indices[i] = i * spacing;
  support::Random(count).shuffle(indices);
  return indices;
}

// Each has far more blocks than could be looked at.
TEST(Overlap, HugeLayoutsThatInterleaveAreShownToBeDisjoint) {
  constexpr int64_t n = 1'000'003;
  const Datatype column = resized(0, 8, vector(n, 1, n, float64));
  const Datatype row = resized(0, 8 * n, indexed_block(1, shuffled(100'000, 7), float64));
  const Datatype evens = vector(n * n, 1, 4, int8);
  for (const Datatype& type :
       {indexed_block(1, shuffled(100'000, 3), column), indexed_block(1, shuffled(100'000, 2), row),
        hvector(n, 1, n + 1, hvector(n, 1, n, int8)),
        structure({1, 1, 1}, {0, 1, 2}, {evens, vector(n * n, 1, 6, int8), evens})}) {
    EXPECT_EQ(judge(type).verdict, Verdict::none) << type.size();
  }
}

TEST(Overlap, ListsThatInterleaveAreExaminedUpToALimit) {
  // Each entry of the list has another remainder by the stride.
  std::vector<int64_t> starts = shuffled(5000, 10'001);
  const auto combs = [&](int64_t teeth) {
    return hindexed_block(1, starts, hvector(teeth, 1, 5000, int8));
  };
  EXPECT_EQ(judge(combs(1000)).verdict, Verdict::none);
  EXPECT_REFUSED(Unpacker(combs(1'000'000), 1, unchecked(nullptr)), limit, "rule out overlap");
  starts.back() = starts.front() + 999 * int64_t{5000};
  EXPECT_EQ(judge(combs(1000)).verdict, Verdict::found);
}

/// How often each byte is in the items, by the oracle.
std::map<int64_t, int> uses_of(const Datatype& type, int64_t count, int64_t origin = 0) {
  std::map<int64_t, int> uses;
  const support::Oracle oracle(type, count);
  for (const support::Run& run : oracle.runs()) {
    for (int64_t i = 0; i < run.length; ++i) ++uses[origin + run.offset + i];
  }
  return uses;
}

/// Few bytes in many blocks, so that strides and lists decide, rather than a look at each block.
Datatype sparse_type(support::Random& random, int depth) {
  if (depth == 0) return contiguous(random.between(1, 2), byte);
  const Datatype inner = sparse_type(random, depth - 1);
  const auto distance = [&] { return random.pick({-1, 1, 1}) * random.magnitude(4000); };
  if (random.one_in(4)) {
    return structure({1, 1}, {distance(), distance()}, {inner, sparse_type(random, depth - 1)});
  }
  if (!random.one_in(3)) return hvector(random.between(2, 12), 1, distance(), inner);
  const int64_t unit = distance();
  std::vector<int64_t> starts(random.between(2, 5));
  std::vector<int64_t> lengths(starts.size());
  for (int64_t& start : starts) start = unit * random.between(0, 40);
  for (int64_t& length : lengths) length = random.pick({1, 1, 9});
  return hindexed(lengths, starts, resized(0, distance(), inner));
}

TEST(Overlap, OfRandomLayoutsIsTheOracles) {
  int found = 0;
  for (int seed = 0; seed < 3000; ++seed) {
    support::Random random(seed);
    const Datatype type = sparse_type(random, 2 + seed % 2);
    std::map<int64_t, int> uses = uses_of(type, 1);
    const Overlap overlap = judge(type);
    ASSERT_EQ(overlap.ruled_out(), std::ssize(uses) == type.size()) << to_string(type);
    if (overlap.ruled_out()) continue;
    ASSERT_GT(uses[overlap.offset], 1) << to_string(type);
    ++found;
  }
  EXPECT_GT(found, 500);
  EXPECT_LT(found, 2500);
}

TEST(Sharing, OfRandomLayoutsIsTheOracles) {
  std::array<int, 2> answers{};
  for (int seed = 0; seed < 1500; ++seed) {
    support::Random random(seed);
    const auto draw = [&] {
      return random.one_in(3) ? support::random_type(random, {.max_elements = 30})
                              : sparse_type(random, static_cast<int>(random.between(0, 2)));
    };
    const Datatype from = draw();
    const Datatype to = draw();
    // The same types with other counts and distances must not get an earlier answer.
    for (int round = 0; round < 6; ++round) {
      const int64_t from_count = random.pick({1, 2, 5});
      const int64_t to_count = random.pick({1, 2, 5});
      const int64_t distance = random.pick({0, 1, -7, 300});
      const auto written = uses_of(to, to_count);
      if (std::ssize(written) != to_count * to.size()) continue;
      const bool shares =
          std::ranges::any_of(uses_of(from, from_count, distance),
                              [&](const auto& use) { return written.contains(use.first); });
      ASSERT_EQ(may_share(from, from_count, unchecked(support::address(nullptr, distance)), to,
                          to_count, unchecked(nullptr)),
                shares)
          << seed;
      ++answers[shares ? 1 : 0];
    }
  }
  EXPECT_GT(std::ranges::min(answers), 500);
}

}  // namespace
}  // namespace stridepack::detail
