#include "tensor/copy_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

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

}  // namespace

CopyPlan::CopyPlan(const Layout& from, const Layout& to, const CopySpec& spec) {
  const Layout& whole = spec.indexed.side == destination_side ? from : to;
  const bool same_format = from.format() == to.format() && spec.mask == nullptr;
  if (whole.elements() == 0 || (same_format && spec.in_place)) return;

  const bool moves_bytes = same_format && spec.indexed.side < 0;
  const int leading_side = choose_leading_side(from, to, spec, moves_bytes);
  Axes axes(whole.shape(), {&from, &to, spec.mask}, leading_side, spec.indexed);
  const bool large = leaves_cache(from, to, whole.elements());

  if (same_format && axes.widen_to_bytes() && moves_bytes && axes.dense(leading_side)) {
    from_offset_bytes_ = axes.offsets_bits[source_side] / 8;
    to_offset_bytes_ = axes.offsets_bits[destination_side] / 8;
    const bool packs = leading_side == destination_side;
    const Direction direction = packs ? Direction::pack : Direction::unpack;
    const BlockLoops nest(axes, packs ? source_side : destination_side);
    if (nest.loops.empty()) {
      method_ = OneBlock{large ? streaming_run_copy() : run_copy(), nest.block_bytes, large};
      return;
    }
    if (nest.repays_program()) {
      method_ = OneProgram{{nest, direction, large}, direction};
      return;
    }
  }
  method_.emplace<TilePlan>(axes, FormatCast(from.format(), to.format(), spec.overflow), spec,
                            large);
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
  const auto* const tiles = std::get_if<TilePlan>(&method_);
  return tiles != nullptr ? tiles->describe() : "nothing to copy";
}

}  // namespace stridepack::detail
