// Bounds, introspection and bad arguments of the constructors.
#include "support/typemap.hpp"

#include <gtest/gtest.h>

#include <array>
#include <list>
#include <set>
#include <vector>

#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "support/random_type.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;
using Numbers = std::vector<int64_t>;
using enum Distribution;

Numbers facts(const Datatype& type) {
  return {type.size(),    type.elements(), type.lb(),          type.ub(),       type.extent(),
          type.true_lb(), type.true_ub(),  type.true_extent(), type.alignment()};
}

Numbers facts(const Typemap& map) {
  return {map.size(),     std::ssize(map.entries), map.lb(),      map.ub(),
          map.extent(),   map.true_lb(),           map.true_ub(), map.true_ub() - map.true_lb(),
          map.alignment()};
}

Numbers displacements(const Datatype& type) {
  Numbers result;
  for (const auto& entry : expand(type).entries) result.push_back(entry.displacement_bytes);
  return result;
}

TEST(Oracle, GivesTheStandardsExamples) {
  const Datatype old = structure({1, 1}, {0, 8}, {float64, char_});
  EXPECT_EQ(displacements(contiguous(3, old)), (Numbers{0, 8, 16, 24, 32, 40}));
  EXPECT_EQ(displacements(vector(2, 3, 4, old)),
            (Numbers{0, 8, 16, 24, 32, 40, 64, 72, 80, 88, 96, 104}));
  EXPECT_EQ(displacements(vector(3, 1, -2, old)), (Numbers{0, 8, -32, -24, -64, -56}));
  EXPECT_EQ(displacements(indexed({3, 1}, {4, 0}, old)), (Numbers{64, 72, 80, 88, 96, 104, 0, 8}));
  EXPECT_EQ(displacements(structure({2, 1, 3}, {0, 16, 26}, {float32, old, char_})),
            (Numbers{0, 4, 16, 24, 26, 27, 28}));
}

TEST(Oracle, CutsArraysInBothOrders) {
  EXPECT_EQ(displacements(subarray({3, 4}, {2, 2}, {1, 2}, Order::c, byte)),
            (Numbers{6, 7, 10, 11}));
  EXPECT_EQ(displacements(subarray({3, 4}, {2, 2}, {1, 2}, Order::fortran, byte)),
            (Numbers{7, 8, 10, 11}));
  // Rank 1 of a 2 x 2 grid is in its row 0 and column 1, whatever the array's order.
  EXPECT_EQ(displacements(
                darray(4, 1, {3, 7}, {block, cyclic}, {default_darg, 2}, {2, 2}, Order::c, byte)),
            (Numbers{2, 3, 6, 9, 10, 13}));
}

TEST(Bounds, OfPredefinedTypes) {
  std::set<std::string_view> names;
  for (const Basic basic : all_basics()) {
    const Datatype type(basic);
    EXPECT_EQ(facts(type), facts(expand(type))) << name(basic);
    EXPECT_EQ(type.constructor(), Constructor::predefined);
    EXPECT_EQ(type.basic(), basic);
    EXPECT_TRUE(type.arguments().empty());
    names.insert(name(basic));
  }
  EXPECT_EQ(std::ssize(names), basic_count);
  EXPECT_EQ(Datatype().basic(), Basic::byte);
}

TEST(Bounds, OfRandomTypesFollowTheTypemap) {
  std::set<Constructor> constructors;
  for (int seed = 0; seed < 20000; ++seed) {
    Random random(seed);
    const Datatype type = random_type(random);
    ASSERT_EQ(facts(type), facts(expand(type))) << to_string(type);
    constructors.insert(type.constructor());
  }
  EXPECT_EQ(constructors.size(), static_cast<std::size_t>(Constructor::resized));
}

TEST(Bounds, ReachTheEdgeOf64Bits) {
  EXPECT_EQ(contiguous(INT64_MAX, byte).size(), INT64_MAX);
  EXPECT_EQ(hindexed_block(1, {INT64_MIN}, byte).lb(), INT64_MIN);
  EXPECT_EQ(hvector(2, 1, INT64_MAX - 1, byte).extent(), INT64_MAX);
  const int64_t side = 1 << 20;
  const Datatype corner =
      subarray({side, side, side}, {1, 1, 1}, {side - 1, 0, 0}, Order::c, int32);
  EXPECT_EQ(corner.extent(), int64_t{1} << 62);
  EXPECT_EQ(corner.true_lb(), (side - 1) * side * side * 4);
}

TEST(Introspection, KeepsArgumentsInOrder) {
  const Datatype inner = hvector(2, 3, -40, float32);
  EXPECT_EQ(inner.constructor(), Constructor::hvector);
  ASSERT_EQ(inner.arguments().size(), 4);
  EXPECT_EQ(std::get<int64_t>(inner.arguments()[0]), 2);
  EXPECT_EQ(std::get<int64_t>(inner.arguments()[1]), 3);
  EXPECT_EQ(std::get<int64_t>(inner.arguments()[2]), -40);
  EXPECT_EQ(std::get<Datatype>(inner.arguments()[3]).basic(), Basic::float32);
  EXPECT_REFUSED(inner.basic(), invalid_argument, "hvector");

  const Datatype outer = structure({0, 5}, {7, -9}, {inner, int8});
  EXPECT_EQ(name(outer.constructor()), "struct");
  ASSERT_EQ(outer.arguments().size(), 3);
  EXPECT_EQ(std::get<Integers>(outer.arguments()[0]).to_vector(), (Numbers{0, 5}));
  EXPECT_EQ(std::get<Integers>(outer.arguments()[1]).to_vector(), (Numbers{7, -9}));
  EXPECT_EQ(&std::get<std::vector<Datatype>>(outer.arguments()[2])[0].node(), &inner.node());
}

// The oracle reads a type's arguments, so it would not notice a function that mixed them up.
TEST(Introspection, EachFunctionRecordsItsCall) {
  const auto spelt = [](const Datatype& type, const char* text) {
    EXPECT_EQ(to_string(type), to_string(parse(text)));
  };
  spelt(contiguous(2, int8), "contiguous(2, int8)");
  spelt(vector(2, 3, 4, int8), "vector(2, 3, 4, int8)");
  spelt(indexed({1, 2}, {3, 4}, int8), "indexed([1, 2], [3, 4], int8)");
  spelt(hindexed({1, 2}, {3, 4}, int8), "hindexed([1, 2], [3, 4], int8)");
  spelt(indexed_block(2, {3, 4}, int8), "indexed_block(2, [3, 4], int8)");
  spelt(hindexed_block(2, {3, 4}, int8), "hindexed_block(2, [3, 4], int8)");
  spelt(subarray({5}, {3}, {1}, Order::fortran, int8), "subarray([5], [3], [1], fortran, int8)");
  spelt(darray(3, 1, {9}, {cyclic}, {2}, {3}, Order::c, int8),
        "darray(3, 1, [9], [cyclic], [2], [3], c, int8)");
  spelt(region(2, 30, 4, 5, int8), "region(2, 30, 4, 5, int8)");
  spelt(resized(-2, 3, int8), "resized(-2, 3, int8)");
}

TEST(Masked, SelectsItemsAndSpansTheMask) {
  const Datatype type = masked({false, true, true, false, true, false}, int32);
  EXPECT_EQ(displacements(type), (Numbers{4, 8, 16}));
  EXPECT_EQ(type.lb(), 0);
  EXPECT_EQ(type.extent(), 24);
  EXPECT_EQ(type.constructor(), Constructor::resized);
  EXPECT_EQ(displacements(masked(std::list<int>{7, 0, -1}, int16)), (Numbers{0, 4}));
  EXPECT_EQ(masked(std::array<char, 5>{}, int16).size(), 0);
  EXPECT_EQ(masked(std::array<char, 5>{}, int16).extent(), 10);
  EXPECT_EQ(masked(std::vector<bool>(), int16).extent(), 0);
}

TEST(Masked, IsTheListOfSelectedItems) {
  for (int seed = 0; seed < 500; ++seed) {
    Random random(seed);
    const Datatype item = random_type(random, {.max_depth = 2, .max_elements = 16});
    std::vector<bool> mask(random.between(0, 40));
    Numbers selected;
    for (int64_t i = 0; i < std::ssize(mask); ++i) {
      mask[i] = random.one_in(2);
      if (mask[i]) selected.push_back(i);
    }
    const Datatype type = masked(mask, item);
    ASSERT_EQ(displacements(type), displacements(indexed_block(1, selected, item)));
    ASSERT_EQ(type.extent(), std::ssize(mask) * item.extent());
  }
}

TEST(BadArguments, NegativeCounts) {
  EXPECT_REFUSED(contiguous(-1, int8), invalid_argument, "contiguous: the count is negative: -1");
  EXPECT_REFUSED(vector(-2, 1, 1, int8), invalid_argument, "-2");
  EXPECT_REFUSED(vector(0, -3, 1, int8), invalid_argument, "-3");
  EXPECT_REFUSED(hvector(-2, 0, 1, int8), invalid_argument, "-2");
  EXPECT_REFUSED(hvector(1, -3, 1, int8), invalid_argument, "-3");
  EXPECT_REFUSED(indexed({1, -4}, {0, 1}, int8), invalid_argument, "-4");
  EXPECT_REFUSED(hindexed({-4, -4}, {0, 1}, int8), invalid_argument, "-4");
  EXPECT_REFUSED(indexed_block(-5, {}, int8), invalid_argument, "-5");
  EXPECT_REFUSED(hindexed_block(-5, {0}, int8), invalid_argument, "-5");
  EXPECT_REFUSED(structure({-6}, {0}, {int8}), invalid_argument, "-6");
  EXPECT_REFUSED(region(-7, 1, 1, 1, int8), invalid_argument, "rows");
  EXPECT_REFUSED(region(1, 1, -7, 1, int8), invalid_argument, "width");
}

TEST(BadArguments, ListsOfUnequalLength) {
  EXPECT_REFUSED(indexed({1, 1}, {0}, int8), invalid_argument, "2 block lengths");
  EXPECT_REFUSED(hindexed({}, {0}, int8), invalid_argument, "1 displacements");
  EXPECT_REFUSED(structure({1, 1}, {0, 1}, {int8}), invalid_argument, "1 types");
  EXPECT_REFUSED(subarray({4, 4}, {1}, {0, 0}, Order::c, int8), invalid_argument, "2, 1, 2");
  EXPECT_REFUSED(subarray({}, {}, {}, Order::c, int8), invalid_argument, "no dimensions");
  EXPECT_REFUSED(darray(1, 0, {4}, {}, {1}, {1}, Order::c, int8), invalid_argument, "1, 0, 1, 1");
}

TEST(BadArguments, SubarrayOutsideItsArray) {
  const auto box = [](int64_t size, int64_t subsize, int64_t start) {
    return subarray({3, size}, {3, subsize}, {0, start}, Order::c, int8);
  };
  EXPECT_REFUSED(box(4, 5, 0), invalid_argument, "dimension 1");
  EXPECT_REFUSED(box(4, 2, 3), invalid_argument, "dimension 1");
  EXPECT_REFUSED(box(4, 2, -1), invalid_argument, "dimension 1");
  EXPECT_REFUSED(box(4, INT64_MAX, INT64_MAX), invalid_argument, "dimension 1");
  EXPECT_REFUSED(box(4, -1, 0), invalid_argument, "negative");
  EXPECT_REFUSED(box(-4, 0, 0), invalid_argument, "negative");
}

TEST(BadArguments, ImpossibleDistributions) {
  const auto line = [](int64_t nprocs, int64_t rank, int64_t gsize, Distribution distribution,
                       int64_t darg, int64_t psize) {
    return darray(nprocs, rank, {gsize}, {distribution}, {darg}, {psize}, Order::c, int8);
  };
  EXPECT_REFUSED(line(2, 2, 8, block, 4, 2), invalid_argument, "rank 2");
  EXPECT_REFUSED(line(2, -1, 8, block, 4, 2), invalid_argument, "rank -1");
  EXPECT_REFUSED(line(3, 0, 8, block, 4, 2), invalid_argument, "nprocs is 3");
  EXPECT_REFUSED(line(2, 0, 8, block, 3, 2), invalid_argument, "do not cover");
  EXPECT_REFUSED(line(2, 0, 8, cyclic, 0, 2), invalid_argument, "darg");
  EXPECT_REFUSED(line(2, 0, 8, cyclic, 1, 0), invalid_argument, "0 processes");
  EXPECT_REFUSED(line(2, 0, -8, cyclic, 1, 2), invalid_argument, "-8");
  EXPECT_REFUSED(line(2, 0, 8, none, default_darg, 2), invalid_argument, "not distributed");
}

TEST(BadArguments, Overflow) {
  const int64_t big = int64_t{1} << 62;
  const Datatype wide = resized(0, big, byte);
  EXPECT_REFUSED(contiguous(big, int16), overflow, "64 bits");
  EXPECT_REFUSED(contiguous(2, wide), overflow, "64 bits");
  EXPECT_REFUSED(vector(big, 2, 0, byte), overflow, "64 bits");
  EXPECT_REFUSED(vector(2, 1, big, int32), overflow, "64 bits");
  EXPECT_REFUSED(hvector(2, 1, INT64_MAX, byte), overflow, "64 bits");
  EXPECT_REFUSED(hvector(2, 1, INT64_MIN, byte), overflow, "64 bits");
  EXPECT_REFUSED(indexed({big, big}, {0, 0}, byte), overflow, "64 bits");
  EXPECT_REFUSED(indexed_block(1, {big}, int16), overflow, "64 bits");
  EXPECT_REFUSED(hindexed_block(1, {-big, big}, byte), overflow, "64 bits");
  EXPECT_REFUSED(structure({1, 1}, {0, INT64_MAX - 1}, {float64, byte}), overflow, "64 bits");
  EXPECT_REFUSED(subarray({big, 2}, {1, 1}, {0, 0}, Order::c, byte), overflow, "64 bits");
  EXPECT_REFUSED(darray(1, 0, {big}, {cyclic}, {1}, {1}, Order::c, int16), overflow, "64 bits");
  EXPECT_REFUSED(region(2, big, 2, big, byte), overflow, "64 bits");
  EXPECT_REFUSED(resized(big, big, byte), overflow, "64 bits");
  EXPECT_REFUSED(masked({true, false}, wide), overflow, "64 bits");
}

TEST(BadArguments, NestingPastTheLimit) {
  Datatype type = int8;
  for (int depth = 0; depth < max_depth; ++depth) type = contiguous(1, type);
  EXPECT_EQ(type.size(), 1);
  EXPECT_REFUSED(contiguous(1, type), limit, "1024");
  EXPECT_REFUSED(structure({1, 0}, {0, 0}, {int8, type}), limit, "1024");
}

TEST(BadArguments, ToConstruct) {
  EXPECT_REFUSED(construct(Constructor::predefined, {}), invalid_argument, "derived");
  EXPECT_REFUSED(construct(Constructor::contiguous, {int8}), invalid_argument, "2 arguments");
  EXPECT_REFUSED(construct(Constructor::contiguous, {int8, int8}), invalid_argument, "argument 1");
}

}  // namespace
}  // namespace stridepack::support
