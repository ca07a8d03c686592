// A progress line on standard error.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace stridepack::cli {

/// Shows only on a terminal, once a job has proved long, and erases itself at the end.
class Progress {
 public:
  /// `activity` must outlive it.
  Progress(std::string_view activity, std::int64_t total_bytes);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void update(std::int64_t done_bytes);

 private:
  using Clock = std::chrono::steady_clock;

  std::string_view activity_;
  std::int64_t total_bytes_;
  bool on_terminal_;
  Clock::time_point start_;
  Clock::time_point next_draw_;
  int columns_drawn_ = 0;
};

}  // namespace stridepack::cli
