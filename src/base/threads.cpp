#include "base/threads.hpp"

#include <sched.h>

#include <algorithm>
#include <exception>
#include <future>
#include <vector>

namespace stridepack::detail {

int usable_threads() {
  // Copies are bound by memory, which about this many cores saturate on one socket.
  constexpr int most = 8;
  cpu_set_t usable;
  // It fails only where there are more processors than the set can hold.
  if (sched_getaffinity(0, sizeof(usable), &usable) != 0) return most;
  return std::min(CPU_COUNT(&usable), most);
}

void parallel_for(int threads, std::int64_t begin, std::int64_t end, std::int64_t grain,
                  const std::function<void(std::int64_t, std::int64_t)>& work) {
  // From the last share backwards. Each waits when destroyed.
  std::vector<std::future<void>> later;
  try {
    later.reserve(threads);
    for (; threads > 1; --threads) {
      std::int64_t cut = end - (end - begin) / threads;
      if (grain <= (end - cut) / 4) cut -= cut % grain;
      later.push_back(std::async(std::launch::async, std::cref(work), cut, end));
      end = cut;
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the rest is done below
  }
  work(begin, end);
  for (; !later.empty(); later.pop_back()) later.back().get();
}

}  // namespace stridepack::detail
