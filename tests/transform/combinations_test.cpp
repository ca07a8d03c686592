// Every stage, alone and with the others, on random types and in random fragments.
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "stridepack/stridepack.hpp"
#include "support/elements.hpp"
#include "support/random_type.hpp"
#include "support/stream.hpp"
#include "support/typemap.hpp"
#include "trial.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;

constexpr Encoding encodings[] = {Encoding::native, Encoding::external32, Encoding::swapped};
constexpr int last_reduction = static_cast<int>(Reduction::bitwise_xor);

std::vector<Basic> basics_for(const Features& features) {
  std::vector<Basic> basics = all_basics();
  std::erase_if(basics, [&](Basic basic) {
    return !allows(features.reduction, basic) ||
           (features.encoding == Encoding::swapped &&
            (basic == Basic::long_double || basic == Basic::long_double_complex));
  });
  return basics;
}

/// The index may lie before the value in memory.
Datatype pair_of(Basic value, Basic index, Random& random) {
  const int64_t gap = random.between(0, 4);
  const int64_t offset = random.one_in(4) ? -size_of(index) - gap : size_of(value) + gap;
  return structure({1, 1}, {0, offset}, {Datatype(value), Datatype(index)});
}

/// Some predefined types, or some layouts of one kind of pair.
std::vector<Datatype> random_leaves(const Features& features, Random& random) {
  const std::vector<Basic> basics = basics_for(features);
  const auto value = random.pick<Basic>(basics);
  const auto index = random.pick<Basic>(basics);
  std::vector<Datatype> leaves;
  for (int64_t i = random.magnitude(12); i > 0; --i) {
    leaves.push_back(takes_pairs(features.reduction)
                         ? pair_of(value, is_integer(index) ? index : value, random)
                         : Datatype(random.pick<Basic>(basics)));
  }
  return leaves;
}

Features random_features(Random& random) {
  return {.checksum = random.pick({Checksum::none, Checksum::crc32c}),
          .encoding = random.pick<Encoding>(encodings),
          .reduction = random.one_in(2) ? Reduction::none
                                        : static_cast<Reduction>(random.between(1, last_reduction)),
          .threads = random.pick({1, 3}),
          .copy_hook = random.one_in(4),
          .checksum_hook = random.one_in(4)};
}

void expect_random_type(const Features& features, Random& random) {
  const bool long_array = random.one_in(4);
  const int64_t count = long_array ? random.magnitude(300) : random.magnitude(5) - 1;
  const Datatype item = random_type(random, {.leaves = random_leaves(features, random),
                                             .disjoint_items = std::clamp<int64_t>(count, 1, 4),
                                             .max_elements = long_array ? 16 : 200});
  const int64_t reach = item.true_extent() + random.between(0, 2);
  const Datatype type = long_array ? resized(0, random.pick({reach, reach, -reach}), item) : item;
  ASSERT_EQ(check_stages(type, count, features, random), "");
}

TEST(Stages, EachAloneMatchesTheNaiveOne) {
  const Features alone[] = {{.checksum = Checksum::crc32c},   {.encoding = Encoding::external32},
                            {.encoding = Encoding::swapped},  {.reduction = Reduction::sum},
                            {.reduction = Reduction::maxloc}, {.copy_hook = true},
                            {.checksum_hook = true}};
  for (int seed = 0; seed < 1400; ++seed) {
    Random random(seed);
    ASSERT_NO_FATAL_FAILURE(expect_random_type(alone[seed % std::size(alone)], random)) << seed;
  }
}

TEST(Stages, AnyTogetherMatchTheNaiveOnes) {
  for (int seed = 10000; seed < 12500; ++seed) {
    Random random(seed);
    ASSERT_NO_FATAL_FAILURE(expect_random_type(random_features(random), random)) << seed;
  }
}

TEST(Stages, EveryPredefinedTypeTakesEveryEncodingAndItsReductions) {
  Random random(1);
  for (const Encoding encoding : encodings) {
    for (int reduction = 0; reduction <= last_reduction; ++reduction) {
      const Features features = {.encoding = encoding,
                                 .reduction = static_cast<Reduction>(reduction)};
      for (const Basic basic : basics_for(features)) {
        const int64_t elements = takes_pairs(features.reduction) ? 2 : 1;
        const Datatype type = contiguous(elements, Datatype(basic));
        ASSERT_EQ(check_stages(type, random.between(100, 300), features, random), "");
      }
    }
  }
}

TEST(Stages, NarrowFloatsRoundToNearestEven) {
  Random random(2);
  for (const Reduction reduction : {Reduction::sum, Reduction::product}) {
    for (const Datatype& type : {float16, bfloat16}) {
      ASSERT_EQ(check_stages(type, 30000, {.reduction = reduction}, random), "");
    }
  }
}

TEST(Stages, PairsNeedNotFollowTheNestingOfTheType) {
  const Datatype index_then_value = structure({1, 1}, {0, 8}, {int32, float64});
  const Datatype types[] = {
      structure({1, 5, 1}, {0, 8, 88}, {float64, index_then_value, int32}),
      vector(6, 3, 5, int16),
  };
  Random random(3);
  for (int i = 0; i < 60; ++i) {
    Features features = random_features(random);
    features.reduction = random.pick({Reduction::minloc, Reduction::maxloc});
    ASSERT_EQ(check_stages(types[i % 2], random.magnitude(40), features, random), "");
  }
}

// A short message is recoded without a pipeline.
TEST(Stages, EncodingsAgreeAroundTheLongestShortMessage) {
  const Datatype record = structure({1, 2}, {0, 12}, {long_, float32});
  Random random(6);
  for (const Datatype& type : {record, vector(2, 1, 3, long_), complex128}) {
    for (const int64_t count : {255, 256, 257}) {
      ASSERT_EQ(check_stages(type, count, {.encoding = Encoding::external32}, random), "");
    }
  }
}

// These span many of the pieces that stages work on, and are long enough for threads.
TEST(Stages, LargeMessagesOnThreadsMatchTheNaiveOnes) {
  const Datatype record = structure({1, 3, 1, 1}, {0, 16, 40, 44}, {int128, long_, uint8, int16});
  const Datatype pair = structure({1, 1}, {0, 8}, {float64, long_});
  const Datatype column = resized(0, 8, vector(701, 1, 1100, float64));
  constexpr Checksum crc = Checksum::crc32c;
  const struct {
    Datatype type;
    int64_t count;
    Features features;
  } cases[] = {
      {complex128, 400'001, {.checksum = crc, .threads = 3}},
      {column, 1100, {.checksum = crc, .encoding = Encoding::swapped, .threads = 2}},
      {column, 300, {.reduction = Reduction::max}},
      {record, 200'003, {.checksum = crc, .encoding = Encoding::external32, .threads = 3}},
      {record, 150'001, {.reduction = Reduction::sum, .threads = 3}},
      {pair, 400'009, {crc, Encoding::external32, Reduction::minloc, 2}},
      {record, 20'000, {crc, Encoding::external32, Reduction::bitwise_xor, 2, true, true}},
      {vector(3, 100'003, 100'010, int64), 2, {.threads = 2, .copy_hook = true}},
      {long_double_complex, 20'000, {.encoding = Encoding::external32, .checksum_hook = true}},
  };
  Random random(4);
  for (const auto& [type, count, features] : cases) {
    ASSERT_EQ(check_stages(type, count, features, random), "");
  }
}

TEST(Stages, CountsFollowTheEncodedStream) {
  for (int seed = 0; seed < 1000; ++seed) {
    Random random(seed);
    const Datatype type = random_type(random, {.basics = {Basic::long_, Basic::wchar, Basic::int8,
                                                          Basic::long_double, Basic::complex64}});
    const Stream stream(type, 3, Encoding::external32);
    if (stream.size() == 0) continue;
    const std::vector<std::byte> memory = stream.random_memory(random);
    Packer packer(type, 3, {memory, stream.origin_bytes()}, {.encoding = Encoding::external32});
    for (int i = 0; i < 8; ++i) {
      const int64_t bytes = random.between(0, stream.size());
      const auto& all = stream.elements();
      const int64_t whole = std::ranges::count_if(all, [&](auto& e) { return e.end <= bytes; });
      const bool on_element = bytes == (whole == 0 ? 0 : all[whole - 1].end);
      const Counts expected = {whole / type.elements(), whole,
                               on_element && whole % type.elements() == 0, on_element};
      packer.seek(bytes);
      ASSERT_TRUE(counts(type, bytes, Encoding::external32) == expected &&
                  packer.counts() == expected)
          << bytes << " bytes of " << to_string(type);
    }
  }
}

}  // namespace
}  // namespace stridepack::support
