// Splitting a range of the stream among threads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

namespace stridepack::detail {

/// For the front ends: the processors that the process may run on, as far as a copy gains by them.
int usable_threads();

/// How many of `threads` a range of this length keeps busy. At least one.
inline int useful_threads(int threads, std::int64_t bytes) {
  // Starting a thread takes about as long as moving half of this.
  constexpr std::int64_t min_bytes_per_thread = std::int64_t{1} << 20;
  return static_cast<int>(std::clamp<std::int64_t>(bytes / min_bytes_per_thread, 1, threads));
}

/// Calls `work(begin, end)` for each of up to `threads` ranges, cut at multiples of `grain` where
/// that leaves them even. The calling thread takes the first, and any for which no thread can be
/// had. When all have ended, it rethrows the exception that is earliest in the stream, if any.
void parallel_for(int threads, std::int64_t begin, std::int64_t end, std::int64_t grain,
                  const std::function<void(std::int64_t, std::int64_t)>& work);

}  // namespace stridepack::detail
