#include "available_memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace stridepack::cli {
namespace {

constexpr std::uint64_t unlimited = UINT64_MAX;

std::uint64_t unused_bytes(const std::filesystem::path& root) {
  std::ifstream figures(root / "proc/meminfo");
  std::uint64_t kib = 0;
  for (std::string word; figures >> word;) {
    if (word == "MemAvailable:" && figures >> kib) return kib * 1024;
  }
  return unlimited;
}

/// The lowest limit on `group` or a group above it.
std::uint64_t group_limit(const std::filesystem::path& mount, const std::filesystem::path& group,
                          const char* file) {
  std::uint64_t limit = 0;
  if (!(std::ifstream(mount / group / file) >> limit)) limit = unlimited;
  return group.empty() ? limit : std::min(limit, group_limit(mount, group.parent_path(), file));
}

}  // namespace

std::uint64_t available_memory_bytes(const std::filesystem::path& root) {
  std::uint64_t bytes = unused_bytes(root);
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0) {
    bytes = std::min<std::uint64_t>(bytes, limit.rlim_cur);
  }

  // Each line is "number:controllers:/group". Version 2 of cgroups names no controllers.
  std::ifstream groups(root / "proc/self/cgroup");
  const std::filesystem::path mount = root / "sys/fs/cgroup";
  for (std::string number, controllers, group; std::getline(groups, number, ':') &&
                                               std::getline(groups, controllers, ':') &&
                                               std::getline(groups, group);) {
    const std::filesystem::path path = std::filesystem::path(group).relative_path();
    if (controllers.empty()) {
      bytes = std::min(bytes, group_limit(mount, path, "memory.max"));
    } else if (controllers == "memory") {
      bytes = std::min(bytes, group_limit(mount / "memory", path, "memory.limit_in_bytes"));
    }
  }
  return bytes;
}

}  // namespace stridepack::cli
