// What plans refuse. `check_moves` compares their bytes with the oracle's.
#include <gtest/gtest.h>

#include <array>
#include <span>

#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"

namespace stridepack::support {
namespace {

TEST(Plans, RefuseWhatThePlainCallsRefuse) {
  std::array<std::byte, 64> bytes{};
  const std::span all(bytes);
  const Datatype type = hindexed({2, 2}, {-3, 4}, byte);
  const PackPlan packs(type);
  const UnpackPlan unpacks(type);
  int accepted = 0;
  for (const std::int64_t origin : {INT64_MIN, -1L, 2L, 3L, 4L, 5L, INT64_MAX}) {
    for (const std::size_t size : {0, 8, 9, 10}) {
      for (std::size_t start = 14; start < 33; ++start) {
        for (const std::size_t capacity : {3, 4, 9}) {
          const Memory memory(all.subspan(20, size), origin);
          const std::span packed = all.subspan(start, capacity);
          const std::string expected = refusal([&] { pack(type, memory, packed); }).message;
          ASSERT_EQ(refusal([&] { packs(memory, packed); }).message, expected);
          ASSERT_EQ(refusal([&] { unpacks(packed, memory); }).message, expected);
          accepted += expected == Refusal().message ? 1 : 0;
        }
      }
    }
  }
  EXPECT_EQ(accepted, 42);
}

TEST(Plans, CheckTheirItemsWhenTheyAreMade) {
  EXPECT_REFUSED(UnpackPlan(vector(2, 1, 0, int32)), overlap, "overlaps itself");
  EXPECT_REFUSED(PackPlan(int32, -1), invalid_argument, "count");
  const std::span<std::byte> nothing;
  EXPECT_EQ(PackPlan(int32, 0)({nothing, 5}, nothing), 0);
}

}  // namespace
}  // namespace stridepack::support
