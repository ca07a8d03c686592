#include "preload/bounce.hpp"

#include <cstring>

namespace stridepack::mpi::preload {
namespace {

using detail::cache_line_bytes;
using std::int64_t;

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

void Bounce::move_by_trials(const detail::TypedBuffer& typed, std::byte* packed, int64_t begin,
                            int64_t end) noexcept {
  trials_[end - begin <= short_fragment_bytes ? 0 : 1].run(
      end - begin, [&](bool bounces) { move_by(bounces, typed, packed, begin, end); });
}

}  // namespace stridepack::mpi::preload
