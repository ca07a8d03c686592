// Layouts that MPI libraries have got wrong, with the values of the standard's formulas.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <ostream>
#include <utility>
#include <vector>

#include "stridepack/stridepack.hpp"
#include "support/moves.hpp"
#include "support/oracle.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;
using Bounds = std::array<int64_t, 5>;
using Ranges = std::vector<std::pair<int64_t, int64_t>>;

struct Corner {
  const char* name;
  const char* layout;
  int64_t count;
  Bounds bounds;  ///< The size, lb, extent, true lb and true extent of one item.
  Ranges ranges;  ///< The memory of `count` items in packed order, each without its end.

  friend std::ostream& operator<<(std::ostream& out, const Corner& corner) {
    return out << corner.layout;
  }

  [[nodiscard]] int64_t offset_of(int64_t position) const {
    auto range = ranges.begin();
    for (; position >= range->second - range->first; ++range) {
      position -= range->second - range->first;
    }
    return range->first + position;
  }
};

std::vector<Corner> corners() {
  // clang-format off
  return {
      {"MarkersAreNotPaddedAgain", "contiguous(3, resized(0, 10, float64))",
       2, {24, 0, 30, 0, 28}, {{0, 8}, {10, 18}, {20, 28}, {30, 38}, {40, 48}, {50, 58}}},
      {"OnlyEmptyBlocks", "indexed([0, 0], [3, 7], float64)", 2, {0, 0, 0, 0, 0}, {}},
      {"MarkersOfAnEmptyTypeRepeat", "contiguous(4, resized(-4, 12, contiguous(0, int32)))",
       1, {0, -4, 48, 0, 0}, {}},
      {"NoData", "contiguous(0, int16)", 1, {0, 0, 0, 0, 0}, {}},
      {"ReversedBytes", "vector(4, 1, -1, int8)",
       1, {4, -3, 4, -3, 4}, {{0, 1}, {-1, 0}, {-2, -1}, {-3, -2}}},
      {"OneMemberHasMarkers", "struct([1, 1], [0, 8], [resized(0, 4, int32), float64])",
       2, {12, 0, 4, 0, 16}, {{0, 4}, {8, 16}, {4, 8}, {12, 20}}},
      {"ComplexAlignsLikeItsParts", "struct([1, 1], [0, 4], [char, contiguous(1, complex64)])",
       2, {9, 0, 12, 0, 12}, {{0, 1}, {4, 13}, {16, 24}}},
      {"DarraySpansTheGlobalArray",
       "darray(3, 2, [7, 2], [block, none], [default, default], [3, 1], fortran, int32)",
       2, {8, 0, 56, 24, 32}, {{24, 28}, {52, 56}, {80, 84}, {108, 112}}},
      {"PaddingOnlyAtTheEnd", "struct([1, 1, 1], [0, 4, 8], [int32, int32, bool])",
       3, {9, 0, 12, 0, 9}, {{0, 9}, {12, 21}, {24, 33}}},
      {"BlocksOfTwoElements", "vector(3, 2, 5, float64)",
       2, {48, 0, 96, 0, 96}, {{0, 16}, {40, 56}, {80, 112}, {136, 152}, {176, 192}}},
      {"SizePast32Bits", "vector(5, 1500000000, 1500000000, byte)",
       1, {7500000000, 0, 7500000000, 0, 7500000000}, {{0, 7500000000}}},
      {"StridedLong", "vector(2, 1, 2, long)", 1, {16, 0, 24, 0, 24}, {{0, 8}, {16, 24}}},
      {"ContiguousLongDouble", "contiguous(2, long_double)", 1, {32, 0, 32, 0, 32}, {{0, 32}}},
      {"ReversedWords", "vector(4, 1, -1, int32)",
       1, {16, -12, 16, -12, 16}, {{0, 4}, {-4, 0}, {-8, -4}, {-12, -8}}},
      {"NegativeExtent", "resized(0, -4, int32)", 3, {4, 0, -4, 0, 4}, {{0, 4}, {-4, 0}, {-8, -4}}},
      {"PaddedHvector", "hvector(2, 1, 5, int32)",
       2, {8, 0, 12, 0, 9}, {{0, 4}, {5, 9}, {12, 16}, {17, 21}}},
      {"PaddedMisalignedStruct", "struct([1, 1], [1, 9], [float64, char])",
       2, {9, 1, 16, 1, 9}, {{1, 10}, {17, 26}}},
      {"PaddedStructOfOneType", "struct([1, 1], [0, 5], [int32, int32])",
       2, {8, 0, 12, 0, 9}, {{0, 4}, {5, 9}, {12, 16}, {17, 21}}},
      {"InnerPaddingIsDropped",
       "struct([1, 1], [0, 1], [char, struct([1, 1], [0, 8], [float64, char])])",
       2, {10, 0, 16, 0, 10}, {{0, 10}, {16, 26}}},
      {"DistantEmptyBlock", "indexed([1, 0], [0, 9], int32)", 2, {4, 0, 4, 0, 4}, {{0, 8}}},
      {"EmptyBlockAddsNoAlignment", "struct([1, 0], [0, 8], [char, float64])",
       2, {1, 0, 1, 0, 1}, {{0, 2}}},
      {"DistantEmptyMember", "struct([1, 1], [0, 40], [int32, contiguous(0, int32)])",
       2, {4, 0, 4, 0, 4}, {{0, 8}}},
      {"VectorOfEmptyBlocks", "vector(3, 0, 4, int32)", 2, {0, 0, 0, 0, 0}, {}},
      {"ResizedMemberIsNotPadded", "struct([1], [0], [resized(0, 10, float64)])",
       2, {8, 0, 10, 0, 8}, {{0, 8}, {10, 18}}},
      {"RankOwnsNothing", "darray(4, 3, [3], [block], [default], [4], c, int32)",
       1, {0, 0, 12, 0, 0}, {}},
      {"OffsetsPast32Bits", "indexed([100, 100], [300, 0], contiguous(30000000, float32))",
       1, {24000000000, 0, 48000000000, 0, 48000000000}, {{36000000000, 48000000000}, {0, 12000000000}}},
      {"StridedLongDouble", "vector(2, 1, 2, long_double)",
       1, {32, 0, 48, 0, 48}, {{0, 16}, {32, 48}}},
      {"RepeatedNegativeExtent", "contiguous(3, resized(0, -4, int32))",
       1, {12, -8, 4, -8, 12}, {{0, 4}, {-4, 0}, {-8, -4}}},
  };
  // clang-format on
}

/// Looks at both ends of each range, at the joints between them and around 4 GiB.
void expect_sampled_ranges(const Datatype& type, const Corner& corner) {
  const int64_t size = corner.count * corner.bounds[0];
  std::vector<int64_t> joints = {0};
  for (const auto& [low, high] : corner.ranges) joints.push_back(joints.back() + high - low);
  EXPECT_EQ(joints.back(), size);
  joints.insert(joints.end(), {int64_t{1} << 31, int64_t{1} << 32});
  const auto offset = [&](int64_t position) { return corner.offset_of(position); };
  for (const int64_t joint : joints) {
    const int64_t position = std::clamp<int64_t>(joint - 500, 0, size - 1021);
    EXPECT_EQ(check_window(type, corner.count, {position, 1021, offset}), "");
  }
}

void expect_all_ranges(const Datatype& type, const Corner& corner) {
  const Oracle oracle(type, corner.count);
  Ranges ranges;
  for (const Run& run : oracle.runs()) ranges.emplace_back(run.offset, run.offset + run.length);
  EXPECT_EQ(ranges, corner.ranges);
  Random random(1);
  for (int round = 0; round < 10; ++round) ASSERT_EQ(check_moves(type, corner.count, random), "");
}

using Corners = testing::TestWithParam<Corner>;

TEST_P(Corners, FollowTheStandard) {
  const Corner& corner = GetParam();
  const Datatype type = parse(corner.layout);
  EXPECT_EQ((Bounds{type.size(), type.lb(), type.extent(), type.true_lb(), type.true_extent()}),
            corner.bounds);
  EXPECT_EQ(packed_size(type, corner.count), corner.count * corner.bounds[0]);
  if (type.size() > INT32_MAX) {
    expect_sampled_ranges(type, corner);
  } else {
    expect_all_ranges(type, corner);
  }
}

INSTANTIATE_TEST_SUITE_P(, Corners, testing::ValuesIn(corners()),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace stridepack::support
