#include "tensor/copy_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/cache.hpp"
#include "base/threads.hpp"
#include "tensor/shapes.hpp"
#include "tensor/tiled_copy.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// What a source repeats takes room only once.
int64_t touched_bytes(const Layout& from, const Layout& to, int64_t elements) {
  const auto bytes_of = [&](const Layout& side) {
    return std::min(elements / 8 * side.format().storage_bits(), spanned_bytes(side));
  };
  return bytes_of(from) + bytes_of(to);
}

/// The side in whose order the copy goes. If bytes are only moved, that is a side which can be the
/// packed stream. Otherwise it is the order of the tiles, and packed elements are slow to reorder.
/// The source leads, so that its rows are prefetched, unless its elements are narrower and so
/// faster to reorder, or it repeats them.
int choose_leading_side(const Layout& from, const Layout& to, const CopySpec& spec,
                        bool moves_bytes) {
  if (moves_bytes && spanned_bytes(to) == to.size_bytes()) return destination_side;
  const int from_bits = from.format().storage_bits();
  const int to_bits = to.format().storage_bits();
  if (to_bits < 8) return destination_side;
  if (from_bits < 8) return source_side;
  if (spec.indexed.side >= 0) return spec.indexed.side;
  if (spanned_bytes(from) < from.size_bytes()) return destination_side;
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
  const bool large = touched_bytes(from, to, whole.elements()) >= streaming_bytes();

  if (same_format && axes.widen_to_bytes()) {
    from_offset_bytes_ = axes.offsets_bits[source_side] / 8;
    to_offset_bytes_ = axes.offsets_bits[destination_side] / 8;
    if (moves_bytes) {
      if (plan_bytes(from, to, axes, leading_side, large, spec.reused)) return;
    } else if (const auto pass = ListedPass::of(axes, spec.indexed.side, large)) {
      method_ = *pass;
      return;
    }
  }
  method_.emplace<TilePlan>(axes, FormatCast(from.format(), to.format(), spec.overflow), spec,
                            large);
}

bool CopyPlan::plan_bytes(const Layout& from, const Layout& to, const Axes& axes, int leading_side,
                          bool large, bool reused) {
  const bool packs = leading_side == destination_side;
  const bool dense = axes.dense(leading_side);
  const BlockLoops other(axes, packs ? source_side : destination_side);
  // On a Zen 5, whole lines gain from streaming only once the two sides fill all of the cache.
  if (other.block_bytes >= cache_line_bytes) {
    large = touched_bytes(from, to, to.elements()) >= streaming_bytes() / 3 * 4;
  }
  if (dense && other.loops.empty()) {
    const int64_t bytes = other.block_bytes;
    const bool streams = streams_blocks(bytes, bytes, large);
    const RunCopy fastest = streams ? streaming_run_copy() : string_run_copy(bytes);
    method_ = OneBlock{fastest != nullptr ? fastest : run_copy(), bytes, streams};
    return true;
  }
  DirectLoops nest(axes);
  if (!nest.beat_programs()) {
    if (dense && other.repays_program(reused)) {
      const Direction direction = packs ? Direction::pack : Direction::unpack;
      method_ = OneProgram{{other, direction, large}, direction};
      return true;
    }
    if (!nest.beat_tiles(large)) return false;
  }
  method_.emplace<DirectPass>(std::move(nest), from, to, large);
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
  } else if (const auto* const direct = std::get_if<DirectPass>(&method_)) {
    direct->run(from, to, threads);
  } else if (const auto* const listed = std::get_if<ListedPass>(&method_)) {
    listed->run(from, to, operands.indices, threads);
  } else if (const auto* const tiles = std::get_if<TilePlan>(&method_)) {
    copy_tiles(*tiles, operands, scratch, threads);
  }
}

bool CopyPlan::shift(const CopyOperands& operands) const {
  const auto* const block = std::get_if<OneBlock>(&method_);
  if (block == nullptr) return false;
  std::memmove(displaced(operands.to, to_offset_bytes_),
               displaced(operands.from, from_offset_bytes_), block->bytes);
  return true;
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
  if (const auto* const direct = std::get_if<DirectPass>(&method_)) return direct->describe();
  if (const auto* const listed = std::get_if<ListedPass>(&method_)) return listed->describe();
  const auto* const tiles = std::get_if<TilePlan>(&method_);
  return tiles != nullptr ? tiles->describe() : "nothing to copy";
}

}  // namespace stridepack::detail
