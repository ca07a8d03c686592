#include "tensor/direct_pass.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <span>
#include <utility>

#include "base/cache.hpp"
#include "base/threads.hpp"
#include "tensor/shapes.hpp"

namespace stridepack::detail {

using std::int64_t;

/// The lines of fewer blocks fit the second-level cache, however far apart they lie.
constexpr int64_t min_prefetched_blocks = 4096;

DirectLoops::DirectLoops(const Axes& axes) {
  loops.reserve(axes.rank() + 3);
  loops.push_back({axes.element_bits[source_side] / 8, 1, 1});
  for (int i = axes.rank() - 1; i >= 0; --i) {
    const auto& [length, strides] = axes.axes[i];
    if (i == axes.rank() - 1 && strides == axes.element_bits) {
      loops[0].count *= length;
    } else {
      loops.push_back({length, strides[source_side] / 8, strides[destination_side] / 8});
      blocks *= length;
    }
  }
  if (loops.size() == 1) loops.emplace_back();
}

bool DirectLoops::beat_programs() const {
  const auto [count, from_stride, to_stride] = loops[1];
  const int64_t block_bytes = loops[0].count;
  const bool fills = is_fill({block_bytes, to_stride, from_stride});
  return fills ? count * block_bytes >= cache_line_bytes : string_run_copy(block_bytes) != nullptr;
}

bool DirectLoops::beat_tiles(bool large) const {
  // On a Zen 5, so many moves take as long as setting up a tile and its two passes.
  constexpr int64_t max_few_blocks = 1024;
  constexpr int64_t half_line_bytes = cache_line_bytes / 2;
  int64_t least_stride = INT64_MAX;
  bool transposes = false;
  for (const auto& [count, from_stride, to_stride] : std::span(loops).subspan(1)) {
    least_stride = std::min({least_stride, std::abs(from_stride), std::abs(to_stride)});
    transposes |= std::abs(from_stride) < std::abs(loops[1].from_stride) ||
                  std::abs(to_stride) < std::abs(loops[1].to_stride);
  }
  if (blocks <= max_few_blocks || std::max(loops[0].count, least_stride) >= half_line_bytes) {
    return true;
  }
  return large && !transposes && loops[0].count >= 4 && loops[1].count >= 16;
}

bool streams_blocks(int64_t block_bytes, int64_t source_bytes, bool large) {
  // On a Zen 5, the string instruction is the faster for as long as the cache holds the source.
  return large && (string_run_copy(block_bytes) == nullptr || source_bytes >= streaming_bytes());
}

DirectPass::DirectPass(DirectLoops nest, const Layout& from, const Layout& to, bool large)
    : block_bytes_(nest.loops[0].count),
      size_bytes_(nest.blocks * block_bytes_),
      copy_(std::move(nest.loops),
            nest.blocks < min_prefetched_blocks ? 0
                                                : std::max(spanned_bytes(from), spanned_bytes(to)),
            streams_blocks(block_bytes_, std::min(size_bytes_, spanned_bytes(from)), large)) {}

void DirectPass::run(const std::byte* from, std::byte* to, int threads) const {
  const auto source = reinterpret_cast<std::uintptr_t>(from);
  const auto destination = reinterpret_cast<std::uintptr_t>(to);
  const int workers = useful_threads(threads, size_bytes_);
  if (workers == 1) return copy_(source, destination);
  // The shares are made first, so that nothing is written if memory runs out.
  const std::vector<DirectCopy> shares = copy_.shares(workers);
  const auto count = static_cast<int>(shares.size());
  parallel_for(count, 0, count, 1, [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; ++i) shares[i](source, destination);
  });
}

std::string DirectPass::describe() const {
  return fmt::format("one pass over blocks of {} bytes", block_bytes_);
}

}  // namespace stridepack::detail
