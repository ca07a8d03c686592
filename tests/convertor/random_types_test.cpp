// Random nested types against the oracle.
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "support/moves.hpp"
#include "support/oracle.hpp"
#include "support/random_type.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;

void expect_moves(int first_seed, int types, const TypeOptions& options, int64_t max_count) {
  for (int seed = first_seed; seed < first_seed + types; ++seed) {
    Random random(seed);
    const Datatype type = random_type(random, options);
    for (const int64_t count : {int64_t{0}, int64_t{1}, 1 + random.magnitude(max_count - 1)}) {
      ASSERT_EQ(check_moves(type, count, random), "") << "seed " << seed;
    }
  }
}

TEST(RandomTypes, MoveLikeTheOracle) { expect_moves(0, 2000, {}, 5); }

TEST(RandomTypes, OfBytesMoveLikeTheOracle) {
  expect_moves(100000, 700, {.basics = {Basic::byte, Basic::int16}, .max_depth = 6}, 5);
}

TEST(RandomTypes, MoveLikeTheOracleInLongArrays) {
  expect_moves(200000, 700, {.max_depth = 3, .max_elements = 24, .max_offset_bytes = 300}, 300);
}

// The compiler looks for strides and repeats in lists. It must not find one that is not there.
TEST(RandomTypes, MoveLikeTheOracleAsFlatListsWithAFlaw) {
  for (int seed = 0; seed < 1000; ++seed) {
    Random random(seed);
    const Datatype item = random_type(random, {.max_depth = 3, .max_elements = 60});
    const Typemap map = expand(contiguous(random.magnitude(12), item));
    const int64_t flawed = random.between(0, 2 * std::ssize(map.entries));
    Integers blocklens;
    Integers displacements;
    std::vector<Datatype> types;
    for (const auto& [basic, displacement] : map.entries) {
      const int64_t flaw = std::ssize(types) == flawed ? random.between(1, 4) : 0;
      blocklens.push_back(flaw == 1 ? 0 : flaw == 2 ? 2 : 1);
      displacements.push_back(displacement + (flaw == 3 ? 1 : 0));
      types.emplace_back(flaw == 4 ? Basic::byte : basic);
    }
    const Datatype type = structure(blocklens, displacements, types);
    ASSERT_EQ(check_moves(type, random.between(1, 2), random), "") << "seed " << seed;
    const int64_t bytes = random.between(0, type.size());
    ASSERT_TRUE(counts(type, bytes) == Oracle(type, 1).counts(bytes)) << "seed " << seed;
  }
}

TEST(PredefinedTypes, MoveAsTheyAre) {
  Random random(1);
  for (const Basic basic : all_basics()) {
    const Datatype type(basic);
    const std::vector<std::byte> source = random.bytes(3 * size_of(basic));
    std::vector<std::byte> packed(source.size());
    std::vector<std::byte> unpacked(source.size());
    EXPECT_EQ(pack(type, 3, source, packed), std::ssize(source));
    EXPECT_EQ(unpack(type, 3, packed, unpacked), std::ssize(source));
    EXPECT_EQ(packed, source);
    EXPECT_EQ(unpacked, source);
  }
}

// A type remembers which counts were safe, so the counts come in any order.
TEST(RandomTypes, AreRefusedExactlyAtTheCountsThatOverlap) {
  int depends_on_count = 0;
  for (int seed = 0; seed < 4000; ++seed) {
    Random random(seed);
    const Datatype item = random_type(random, {.max_elements = 40});
    const int64_t reach = item.true_extent();
    const Datatype type = resized(0, random.between(-reach, reach), item);
    int refusals = 0;
    std::vector<int64_t> item_counts = {1, 2, 3, 4, 7, 20};
    random.shuffle(item_counts);
    for (const int64_t count : item_counts) {
      const Oracle oracle(type, count);
      std::vector<std::byte> memory(oracle.high() - oracle.low());
      const Refusal thrown = refusal([&] { Unpacker(type, count, {memory, -oracle.low()}); });
      ASSERT_TRUE(oracle.overlaps() ? thrown.is(ErrorCode::overlap) : !thrown.code)
          << count << " x " << to_string(type) << ": " << thrown.message;
      refusals += thrown.code ? 1 : 0;
    }
    depends_on_count += refusals > 0 && refusals < 5 ? 1 : 0;
  }
  EXPECT_GT(depends_on_count, 100);
}

TEST(RandomTypes, CountTheItemsAndElementsOfShortMessages) {
  for (int seed = 0; seed < 2000; ++seed) {
    Random random(seed);
    const Datatype type = random_type(random);
    const Oracle oracle(type, 3);
    const std::vector<std::byte> memory(oracle.high() - oracle.low());
    Packer packer(type, 3, {memory, -oracle.low()});
    std::vector<int64_t> lengths = {0, type.size(), oracle.size()};
    for (int i = 0; i < 12; ++i) lengths.push_back(random.between(0, oracle.size()));
    for (const int64_t bytes : lengths) {
      packer.seek(bytes);
      const Counts expected = oracle.counts(bytes);
      ASSERT_TRUE(counts(type, bytes) == expected && packer.counts() == expected)
          << bytes << " bytes of " << to_string(type);
    }
  }
}

TEST(RandomTypes, CoverTheMemoryThatTheOracleUses) {
  for (int seed = 0; seed < 2000; ++seed) {
    Random random(seed);
    const Datatype type = random_type(random);
    const int64_t count = random.between(1, 4);
    const auto max_cells = static_cast<int>(random.magnitude(200));
    const Oracle oracle(type, count);
    const Coverage covered = coverage(type, count, max_cells);
    SCOPED_TRACE(seed);
    ASSERT_TRUE(covered.exact);
    ASSERT_EQ(covered.first_offset, oracle.low());
    ASSERT_EQ(covered.span_bytes, oracle.high() - oracle.low());
    ASSERT_LE(std::ssize(covered.used_bytes), max_cells);
    std::vector<int64_t> used((covered.span_bytes + covered.cell_bytes - 1) / covered.cell_bytes);
    for (const auto& run : oracle.runs()) {
      for (int64_t i = 0; i < run.length; ++i) {
        ++used[(run.offset + i - oracle.low()) / covered.cell_bytes];
      }
    }
    ASSERT_EQ(covered.used_bytes, used) << count << " x " << to_string(type);
  }
}

TEST(RandomTypes, AreOneBlockOnlyIfTheOracleHasOneRun) {
  for (int seed = 0; seed < 2000; ++seed) {
    Random random(seed);
    const Datatype type = random_type(random);
    const int64_t count = random.between(1, 4);
    const Oracle oracle(type, count);
    EXPECT_EQ(mean_block_bytes(type, count) == oracle.size(), oracle.runs().size() <= 1)
        << count << " x " << to_string(type);
  }
  EXPECT_EQ(mean_block_bytes(indexed({1, 2, 6}, {0, 2, 9}, int32)), 12);
  EXPECT_EQ(mean_block_bytes(resized(0, 100, vector(4, 3, 5, int16)), 7), 6);
}

}  // namespace
}  // namespace stridepack::support
