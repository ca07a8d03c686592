#include "base/cache.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>

namespace stridepack::detail {
namespace {

/// A larger cache is mostly spread over many cores, so one thread can't count on more than this.
constexpr std::int64_t max_cache_bytes = std::int64_t{32} << 20;
constexpr std::int64_t min_cache_bytes = std::int64_t{4} << 20;

/// Linux gives the cache that a core can reach, where `sysconf` may add up all those of an EPYC.
std::int64_t third_level_bytes() {
  std::FILE* const file = std::fopen("/sys/devices/system/cpu/cpu0/cache/index3/size", "re");
  if (file == nullptr) return max_cache_bytes;
  int kib = 0;
  const bool known = std::fscanf(file, "%9d", &kib) == 1 && kib > 0;
  std::fclose(file);
  return known ? std::int64_t{kib} << 10 : max_cache_bytes;
}

}  // namespace

std::int64_t streaming_bytes() {
  // Zero until known. The first answer stays, since bound programs and their callers must agree on
  // it.
  static constinit std::atomic<std::int64_t> bytes = 0;
  if (std::int64_t none = 0; bytes.load(std::memory_order_relaxed) == none) {
    // Set by packing rows and then reading the output, on a Zen 3 and a Zen 5 with 32 MiB.
    bytes.compare_exchange_strong(
        none, std::clamp(third_level_bytes(), min_cache_bytes, max_cache_bytes) / 4 * 3);
  }
  return bytes.load(std::memory_order_relaxed);
}

}  // namespace stridepack::detail
