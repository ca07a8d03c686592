#include "preload/bounce.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>

namespace stridepack::mpi::preload {
namespace {

using detail::cache_line_bytes;
using std::int64_t;

/// A trial takes two fragments. It is a prime, so that trials fall on all parts of a message.
constexpr std::uint32_t fragments_per_trial = 61;
/// One trial that was disturbed does not overturn a lead.
constexpr int max_lead = 2;
/// A bounce also costs cache and bandwidth outside its own time. Set by 64 MiB of rows on a Zen 5.
constexpr float min_gain = 1.15F;

void move_by(bool bounces, const detail::TypedBuffer& typed, std::byte* packed, int64_t begin,
             int64_t end) {
  if (!bounces) return detail::move_range(typed, packed, begin, end);
  alignas(cache_line_bytes) static thread_local std::array<std::byte,
                                                           max_bounced_bytes + cache_line_bytes>
      buffer;
  // The string instruction is at its best if both sides lie alike in their cache lines.
  std::byte* const bounce = &buffer[reinterpret_cast<std::uintptr_t>(packed) % cache_line_bytes];
  const bool packs = typed.program->direction() == detail::Direction::pack;
  if (!packs) std::memcpy(bounce, packed, end - begin);
  detail::move_range(typed, bounce, begin, end);
  if (packs) std::memcpy(packed, bounce, end - begin);
}

}  // namespace

void Bounce::Choice::move(const detail::TypedBuffer& typed, std::byte* packed, int64_t begin,
                          int64_t end) noexcept {
  constexpr auto relaxed = std::memory_order_relaxed;
  const std::uint32_t turn = fragments_.load(relaxed);
  fragments_.store((turn + 1) % fragments_per_trial, relaxed);
  const int lead = lead_.load(relaxed);
  if (turn < fragments_per_trial - 2) return move_by(lead >= 0, typed, packed, begin, end);

  const bool bounces = turn == fragments_per_trial - 2;
  const auto start = std::chrono::steady_clock::now();
  move_by(bounces, typed, packed, begin, end);
  // The stores must have left this core.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  const std::chrono::duration<float, std::nano> time = std::chrono::steady_clock::now() - start;
  const float ns_per_byte = time.count() / static_cast<float>(end - begin);
  if (bounces) {
    bounced_ns_per_byte_.store(ns_per_byte, relaxed);
  } else {
    const bool won = bounced_ns_per_byte_.load(relaxed) * min_gain < ns_per_byte;
    lead_.store(std::clamp(lead + (won ? 1 : -1), -max_lead, max_lead - 1), relaxed);
  }
}

}  // namespace stridepack::mpi::preload
