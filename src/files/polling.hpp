// The caller's chance to stop a long save or read.
#pragma once

#include <cerrno>
#include <chrono>
#include <functional>

namespace stridepack::detail {

/// While it lives, `poll` is the one that this thread calls. It may be empty. It keeps the time of
/// the one that it interrupts, so a job of many short calls is polled too.
class Polling {
 public:
  explicit Polling(std::function<void()> poll);
  Polling(const Polling&) = delete;
  Polling& operator=(const Polling&) = delete;
  ~Polling();

  /// Before a wait that may never end, or a step that can't be undone.
  static void now();
  /// Between pieces of work.
  static void if_due();
  /// Whether this thread's poll has thrown.
  static bool stopped();

 private:
  std::function<void()> poll_;
  Polling* outer_;
  std::chrono::steady_clock::time_point due_;
  bool stopped_ = false;
};

/// Makes a system call, again and again while signals interrupt it.
template <class Call>
auto despite_signals(const Call& call) {
  for (;; Polling::now()) {
    if (const auto result = call(); result >= 0 || errno != EINTR) return result;
  }
}

}  // namespace stridepack::detail
