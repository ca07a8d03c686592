// Keeps the fuzz targets working without libFuzzer.
#include <gtest/gtest.h>

#include "fuzz/targets.hpp"

namespace stridepack::fuzz {
namespace {

TEST(FuzzTargets, AcceptTheirSeedsAndPassWithPartsOfThem) {
  for (const Target* target : targets) {
    for (const std::string& seed : target->seeds()) {
      SCOPED_TRACE(std::string(target->name) + ": " + testing::PrintToString(seed));
      EXPECT_NO_THROW(EXPECT_TRUE(target->run(seed)));
      EXPECT_NO_THROW(target->run(seed.substr(0, seed.size() / 2)));
    }
  }
}

}  // namespace
}  // namespace stridepack::fuzz
