#include "progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>

namespace stridepack::cli {
namespace {

constexpr std::chrono::milliseconds first_draw_delay{500};
constexpr std::chrono::milliseconds draw_interval{100};

std::string in_units(double bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.1f} {}", bytes, units[unit]);
}

}  // namespace

Progress::Progress(std::string_view activity, std::int64_t total_bytes)
    : activity_(activity),
      total_bytes_(total_bytes),
      on_terminal_(isatty(STDERR_FILENO) != 0),
      start_(Clock::now()),
      next_draw_(start_ + first_draw_delay) {}

Progress::~Progress() {
  if (columns_drawn_ != 0) std::fprintf(stderr, "\r%*s\r", columns_drawn_, "");
}

void Progress::update(std::int64_t done_bytes) {
  if (!on_terminal_) return;
  const Clock::time_point now = Clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + draw_interval;
  // A job in the background would draw over the shell's prompt.
  if (const pid_t owner = tcgetpgrp(STDERR_FILENO); owner > 0 && owner != getpgrp()) return;

  const auto done = static_cast<double>(done_bytes);
  const auto total = static_cast<double>(total_bytes_);
  const std::chrono::duration<double> elapsed = now - start_;
  const std::string line =
      fmt::format("{} {:3}%  {} of {}  {}/s", activity_, static_cast<int>(100 * done / total),
                  in_units(done), in_units(total), in_units(done / elapsed.count()));
  columns_drawn_ = std::max(columns_drawn_, static_cast<int>(line.size()));
  std::fprintf(stderr, "\r%-*s", columns_drawn_, line.c_str());
}

}  // namespace stridepack::cli
