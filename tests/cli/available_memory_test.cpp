// The memory that `stridepack bench` may fill, from made-up files of the kernel.
#include "cli/available_memory.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "support/scratch_directory.hpp"

namespace stridepack::support {
namespace {

TEST(AvailableMemory, IsTheLowestLimitOfTheMachineAndOfEachGroupAbove) {
  const ScratchDirectory root;
  const auto after_writing = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories(root.path(name).parent_path());
    root.write(name, text);
    return cli::available_memory_bytes(root.path(""));
  };
  EXPECT_EQ(after_writing("proc/meminfo", "MemFree: 1 kB\nMemAvailable: 8 kB\n"), 8192U);
  EXPECT_EQ(after_writing("proc/self/cgroup", "5:cpu:/a\n4:memory:/old\n0::/job/step\n"), 8192U);
  EXPECT_EQ(after_writing("sys/fs/cgroup/job/step/memory.max", "max\n"), 8192U);
  EXPECT_EQ(after_writing("sys/fs/cgroup/other/memory.max", "1\n"), 8192U);
  EXPECT_EQ(after_writing("sys/fs/cgroup/job/memory.max", "7000\n"), 7000U);
  // A container sees its own group as the top one.
  EXPECT_EQ(after_writing("sys/fs/cgroup/memory.max", "6000\n"), 6000U);
  EXPECT_EQ(after_writing("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "5000\n"), 5000U);
}

}  // namespace
}  // namespace stridepack::support
