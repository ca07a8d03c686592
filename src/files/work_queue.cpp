#include "files/work_queue.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <optional>

#include "base/threads.hpp"
#include "files/polling.hpp"

namespace stridepack::detail {

void for_each_piece(int threads, std::int64_t count,
                    const std::function<void(std::int64_t, std::int64_t)>& work) {
  struct Abandoned {};
  std::atomic<std::int64_t> next = 0;
  std::atomic<std::int64_t> end = count;  // Or the earliest piece that failed.
  std::mutex failing;
  std::exception_ptr failure;
  threads = static_cast<int>(std::clamp<std::int64_t>(count, 1, threads));
  parallel_for(threads, 0, threads, 1, [&](std::int64_t thread, std::int64_t /*end*/) {
    std::int64_t piece = 0;
    std::optional<Polling> polling;
    if (thread != 0) {
      polling.emplace([&] {
        if (piece > end) throw Abandoned();
      });
    }
    try {
      while ((piece = next++) < end) work(piece, thread);
    } catch (...) {
      // A thread that is cancelled unwinds with no C++ exception, and must go on.
      if (!std::current_exception()) throw;
      if (thread == 0 && Polling::stopped()) piece = -1;
      const std::lock_guard lock(failing);
      if (piece > end) return;
      end = piece;
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace stridepack::detail
