#include "tensor/copy_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <span>
#include <utility>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/cache.hpp"
#include "base/threads.hpp"
#include "tensor/tiled_copy.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

int64_t span_bytes(const Layout& layout) { return layout.high_byte() - layout.low_byte(); }

/// What a source repeats takes room only once.
bool leaves_cache(const Layout& from, const Layout& to, int64_t elements) {
  const auto touched_bytes = [&](const Layout& side) {
    return std::min(elements / 8 * side.format().storage_bits(), span_bytes(side));
  };
  return touched_bytes(from) + touched_bytes(to) >= streaming_bytes();
}

/// The side in whose order the copy goes. If bytes are only moved, that is a side which can be the
/// packed stream. Otherwise it is the order of the tiles, and packed elements are slow to reorder.
/// The source leads, so that its rows are prefetched, unless its elements are narrower and so
/// faster to reorder.
int choose_leading_side(const Layout& from, const Layout& to, const CopySpec& spec,
                        bool moves_bytes) {
  if (moves_bytes && span_bytes(to) == to.size_bytes()) return destination_side;
  const int from_bits = from.format().storage_bits();
  const int to_bits = to.format().storage_bits();
  if (to_bits < 8) return destination_side;
  if (from_bits < 8) return source_side;
  if (spec.indexed.side >= 0) return spec.indexed.side;
  return from_bits >= to_bits ? source_side : destination_side;
}

/// From the one over the bytes of a block outwards. There are at least two.
std::vector<DirectCopy::Loop> loops_of(const Axes& axes) {
  std::vector<DirectCopy::Loop> loops;
  loops.reserve(axes.rank() + 3);
  loops.push_back({axes.element_bits[source_side] / 8, 1, 1});
  for (int i = axes.rank() - 1; i >= 0; --i) {
    const auto& [length, strides] = axes.axes[i];
    const DirectCopy::Loop loop{length, strides[source_side] / 8, strides[destination_side] / 8};
    if (loops.size() == 1 && loop.from_stride == loops[0].count &&
        loop.to_stride == loops[0].count) {
      loops[0].count *= length;
    } else {
      loops.push_back(loop);
    }
  }
  if (loops.size() == 1) loops.emplace_back();
  return loops;
}

/// Many short blocks that share cache lines are left to the vector kernels of tiles.
bool suits_one_pass(const std::vector<DirectCopy::Loop>& loops) {
  // On a Zen 5, so many moves take as long as setting up a tile and its two passes.
  constexpr int64_t max_few_blocks = 1024;
  int64_t blocks = 1;
  int64_t least_stride = INT64_MAX;
  for (const auto& [count, from_stride, to_stride] : std::span(loops).subspan(1)) {
    blocks *= count;
    least_stride = std::min({least_stride, std::abs(from_stride), std::abs(to_stride)});
  }
  return blocks <= max_few_blocks || std::max(loops[0].count, least_stride) >= 32;
}

}  // namespace

CopyPlan::CopyPlan(const Layout& from, const Layout& to, const CopySpec& spec) {
  const Layout& whole = spec.indexed.side == destination_side ? from : to;
  const bool same_format = from.format() == to.format() && spec.mask == nullptr;
  if (whole.elements() == 0 || (same_format && spec.in_place)) return;

  const bool moves_bytes = same_format && spec.indexed.side < 0;
  const int leading_side = choose_leading_side(from, to, spec, moves_bytes);
  Axes axes(whole.shape(), {&from, &to, spec.mask}, leading_side, spec.indexed);
  const bool large = leaves_cache(from, to, whole.elements());

  if (same_format && axes.widen_to_bytes() && moves_bytes &&
      plan_bytes(axes, leading_side, std::max(span_bytes(from), span_bytes(to)), large)) {
    from_offset_bytes_ = axes.offsets_bits[source_side] / 8;
    to_offset_bytes_ = axes.offsets_bits[destination_side] / 8;
    return;
  }
  method_.emplace<TilePlan>(axes, FormatCast(from.format(), to.format(), spec.overflow), spec,
                            large);
}

bool CopyPlan::plan_bytes(const Axes& axes, int leading_side, int64_t span_bytes, bool large) {
  const bool packs = leading_side == destination_side;
  const BlockLoops other(axes, packs ? source_side : destination_side);
  if (axes.dense(leading_side)) {
    const Direction direction = packs ? Direction::pack : Direction::unpack;
    if (other.loops.empty()) {
      method_ = OneBlock{large ? streaming_run_copy() : run_copy(), other.block_bytes, large};
      return true;
    }
    if (other.repays_program()) {
      method_ = OneProgram{{other, direction, large}, direction};
      return true;
    }
  }
  if (useful_threads(2, other.blocks * other.block_bytes) > 1) return false;
  std::vector<DirectCopy::Loop> loops = loops_of(axes);
  if (!suits_one_pass(loops)) return false;
  const int64_t block_bytes = loops[0].count;
  method_ = OnePass{{std::move(loops), span_bytes}, block_bytes};
  return true;
}

void CopyPlan::run(const CopyOperands& operands, Scratch& scratch, int threads) const {
  auto* const from = const_cast<std::byte*>(displaced(operands.from, from_offset_bytes_));
  std::byte* const to = displaced(operands.to, to_offset_bytes_);
  if (const auto* const block = std::get_if<OneBlock>(&method_)) {
    const auto copy_range = [&](int64_t begin, int64_t end) {
      block->copy(to + begin, from + begin, end - begin);
      if (block->streams) finish_streaming();
    };
    const int workers = useful_threads(threads, block->bytes);
    if (workers == 1) return copy_range(0, block->bytes);
    parallel_for(workers, 0, block->bytes, cache_line_bytes, copy_range);
  } else if (const auto* const move = std::get_if<OneProgram>(&method_)) {
    const bool packs = move->direction == Direction::pack;
    move->program.move(packs ? from : to, packs ? to : from, threads);
  } else if (const auto* const pass = std::get_if<OnePass>(&method_)) {
    pass->copy(reinterpret_cast<std::uintptr_t>(from), reinterpret_cast<std::uintptr_t>(to));
  } else if (const auto* const tiles = std::get_if<TilePlan>(&method_)) {
    copy_tiles(*tiles, operands, scratch, threads);
  }
}

std::string CopyPlan::describe() const {
  if (const auto* const block = std::get_if<OneBlock>(&method_)) {
    return fmt::format("one block of {} bytes", block->bytes);
  }
  if (const auto* const move = std::get_if<OneProgram>(&method_)) {
    return fmt::format("one {} of {} bytes, by {}",
                       move->direction == Direction::pack ? "pack" : "unpack",
                       move->program.size_bytes(), move->program.kernel_name());
  }
  if (const auto* const pass = std::get_if<OnePass>(&method_)) {
    return fmt::format("one pass over blocks of {} bytes", pass->block_bytes);
  }
  const auto* const tiles = std::get_if<TilePlan>(&method_);
  return tiles != nullptr ? tiles->describe() : "nothing to copy";
}

}  // namespace stridepack::detail
