// The bytes that some blocks hold, for layouts whose overlap only a look at each block can tell.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "datatype/node.hpp"

namespace stridepack::detail {

/// Sorts the intervals, and returns a byte that two of them hold.
inline std::optional<std::int64_t> sort_and_find_repeat(std::vector<Interval>& intervals) {
  std::ranges::sort(intervals, {}, &Interval::low);
  const auto pair = std::ranges::adjacent_find(
      intervals, [](Interval before, Interval after) { return after.low < before.high; });
  return pair == intervals.end() ? std::nullopt : std::optional(pair[1].low);
}

/// A bit for each byte of the bounds, or an interval for each block, whichever takes less memory.
class ByteSet {
 public:
  /// The memory that it would take, in units of one interval.
  static std::int64_t cost(Interval bounds, std::int64_t blocks) {
    return std::min(length(bounds) / (8 * std::int64_t{sizeof(Interval)}), blocks);
  }

  ByteSet(Interval bounds, std::int64_t blocks) : bounds_(bounds) {
    if (cost(bounds, blocks) < blocks) {
      words_.resize(length(bounds) / 64 + 1);
    } else {
      intervals_.reserve(blocks);
    }
  }

  /// Adds a block within the bounds. Returns false once there is no need to go on.
  bool insert(Interval block) {
    if (words_.empty()) {
      intervals_.push_back(block);
    } else {
      repeat_ = first_set(block, [](std::uint64_t& word, std::uint64_t mask) { word |= mask; });
    }
    return !repeat_;
  }

  /// Ends the inserts, and returns a byte that came twice.
  std::optional<std::int64_t> finish() {
    return words_.empty() ? sort_and_find_repeat(intervals_) : repeat_;
  }

  /// A byte of any block that is in the set, which was finished without a repeat.
  std::optional<std::int64_t> find(Interval block) {
    block = {std::max(block.low, bounds_.low), std::min(block.high, bounds_.high)};
    if (block.low >= block.high) return {};
    if (!words_.empty()) return first_set(block, [](std::uint64_t, std::uint64_t) {});
    const auto next = std::ranges::upper_bound(intervals_, block.low, {}, &Interval::high);
    if (next == intervals_.end() || next->low >= block.high) return {};
    return std::max(next->low, block.low);
  }

 private:
  /// Calls `pass(word, mask)` for the block's bits in each word before that of the result.
  template <class Pass>
  std::optional<std::int64_t> first_set(Interval block, const Pass& pass) {
    const std::int64_t end = block.high - bounds_.low;
    for (std::int64_t at = block.low - bounds_.low; at < end;) {
      const std::int64_t bits = std::min(end - at, 64 - at % 64);
      const std::uint64_t mask = ~std::uint64_t{0} >> (64 - bits) << (at % 64);
      std::uint64_t& word = words_[at / 64];
      if ((word & mask) != 0) return bounds_.low + at / 64 * 64 + __builtin_ctzll(word & mask);
      pass(word, mask);
      at += bits;
    }
    return {};
  }

  Interval bounds_;
  std::vector<std::uint64_t> words_;
  std::vector<Interval> intervals_;
  std::optional<std::int64_t> repeat_;
};

}  // namespace stridepack::detail
