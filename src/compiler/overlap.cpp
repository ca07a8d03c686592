#include "compiler/overlap.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>
#include <vector>

#include "compiler/reach.hpp"
#include "program/walk.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;
using Verdict = Overlap::Verdict;

/// A byte that two of the intervals hold.
std::optional<int64_t> shared_byte(std::vector<Interval> intervals) {
  std::ranges::sort(intervals, {}, &Interval::low);
  const auto pair = std::ranges::adjacent_find(
      intervals, [](Interval before, Interval after) { return after.low < before.high; });
  return pair == intervals.end() ? std::nullopt : std::optional(pair[1].low);
}

// The proofs take time in the size of the program. They return false when they can't tell.

bool proves_disjoint(const ProgramView& program, const Descriptor& d, int64_t units);

bool proves_unit_disjoint(const ProgramView& program, const Descriptor& d) {
  if (d.op == Op::elem) return true;
  std::vector<Interval> members;
  for (const Descriptor* member = d.body(); member != d.end_loop(); member = member->next()) {
    if (!proves_disjoint(program, *member, member->units)) return false;
    members.push_back(member_reach(program, *member));
  }
  return !shared_byte(std::move(members));
}

/// A list whose entries ascend or descend, each clear of the one before.
bool proves_list_sorted(const ProgramView& program, const Descriptor& d) {
  const int64_t width = length(unit_reach(program, d));
  if (d.form == Form::ragged && std::abs(d.stride_bytes) < width) return false;
  bool ascending = true;
  bool descending = true;
  std::optional<Interval> previous;
  return for_each_unit_run(program, d, 0, d.units, [&](int64_t offset, int64_t units) {
    const int64_t last = offset + (units - 1) * d.stride_bytes;
    const Interval origins{std::min(offset, last), std::max(offset, last)};
    if (previous) {
      ascending = ascending && origins.low - previous->high >= width;
      descending = descending && previous->low - origins.high >= width;
    }
    previous = origins;
    return ascending || descending;
  });
}

/// Nested strides, in any order, each of which steps over all that the smaller ones cover.
bool proves_disjoint(const ProgramView& program, const Descriptor& d, int64_t units) {
  std::vector<std::pair<int64_t, int64_t>> strides_and_counts;
  const Descriptor* inner = &d;
  for (; inner->form == Form::strided; inner = inner->body(), units = inner->units) {
    if (units > 1) strides_and_counts.emplace_back(std::abs(inner->stride_bytes), units);
    if (inner->op == Op::elem || inner->members() > 1) break;
  }
  const bool listed = inner->form != Form::strided;
  if (listed && !proves_list_sorted(program, *inner)) return false;
  if (!proves_unit_disjoint(program, *inner)) return false;

  int64_t covered = length(reach(program, *inner, 0, listed ? inner->units : 1));
  std::ranges::sort(strides_and_counts);
  for (const auto& [stride, count] : strides_and_counts) {
    if (stride < covered) return false;
    covered += (count - 1) * stride;
  }
  return true;
}

/// A struct of arrays: each block of a trip, over all trips, keeps to a stretch of its own.
bool proves_arrays_apart(const ProgramView& program, const Descriptor& d, int64_t units) {
  constexpr std::size_t max_arrays = 1024;
  if (d.op != Op::loop || d.form != Form::strided) return false;
  const int64_t last = (units - 1) * d.stride_bytes;
  std::vector<Interval> arrays;
  return for_each_block_of(program, d, 1,
                           [&](int64_t offset, int64_t bytes) {
                             arrays.push_back({offset + std::min<int64_t>(last, 0),
                                               offset + bytes + std::max<int64_t>(last, 0)});
                             return bytes <= std::abs(d.stride_bytes) &&
                                    arrays.size() <= max_arrays;
                           }) &&
         !shared_byte(std::move(arrays));
}

/// One bit for each byte of a layout's true bounds.
class ByteSet {
 public:
  explicit ByteSet(Interval bounds) : low_(bounds.low), words_(length(bounds) / 64 + 1) {}

  /// Returns a byte that was there already.
  std::optional<int64_t> insert(int64_t offset, int64_t bytes) {
    const int64_t end = offset - low_ + bytes;
    for (int64_t at = offset - low_; at < end;) {
      const int64_t bits = std::min(end - at, 64 - at % 64);
      const std::uint64_t mask = ~std::uint64_t{0} >> (64 - bits) << (at % 64);
      std::uint64_t& word = words_[at / 64];
      if ((word & mask) != 0) return low_ + at / 64 * 64 + __builtin_ctzll(word & mask);
      word |= mask;
      at += bits;
    }
    return std::nullopt;
  }

 private:
  int64_t low_;
  std::vector<std::uint64_t> words_;
};

/// Looks at the first `budget` blocks, in whichever way takes less memory.
Overlap test_exactly(const ProgramView& program, int64_t units, int64_t budget) {
  const Descriptor& root = *program.root;
  const int64_t blocks = count_blocks(root, units);
  const Interval bounds = reach(program, root, 0, units);
  int64_t left = std::min(blocks, budget);
  std::optional<int64_t> shared;
  if (length(bounds) / 8 <= left * int64_t{sizeof(Interval)}) {
    ByteSet seen(bounds);
    for_each_block_of(program, root, units, [&](int64_t offset, int64_t bytes) {
      shared = seen.insert(offset, bytes);
      return !shared && --left > 0;
    });
  } else {
    std::vector<Interval> seen;
    seen.reserve(left);
    for_each_block_of(program, root, units, [&](int64_t offset, int64_t bytes) {
      seen.push_back({offset, offset + bytes});
      return --left > 0;
    });
    shared = shared_byte(std::move(seen));
  }
  if (shared) return {Verdict::found, root.displacement_bytes + *shared};
  return {blocks <= budget ? Verdict::none : Verdict::undecided};
}

/// Tests the corner of a layout that is too large to test whole: two units of every stride. That
/// finds zero and repeated strides however far apart in the stream they are.
Overlap test_corner(const Program& program, int64_t units, int64_t budget) {
  std::vector<Descriptor> corner = program.descriptors;
  corner.front().units = units;
  for (Descriptor& d : corner) {
    if (d.form == Form::strided) d.units = std::min<int64_t>(d.units, 2);
  }
  const Overlap overlap = test_exactly({corner.data(), program.narrow.data(), program.wide.data()},
                                       corner.front().units, budget);
  return overlap.verdict == Verdict::found ? overlap : Overlap{Verdict::undecided};
}

}  // namespace

Overlap find_overlap(const Program& program, int64_t bytes, int64_t budget_blocks) {
  const ProgramView view = program.view();
  const Descriptor& root = *view.root;
  int64_t units = bytes / root.unit_bytes;
  if (units == 0 || proves_disjoint(view, root, units) || proves_arrays_apart(view, root, units))
    return {};

  if (root.form == Form::strided && root.stride_bytes != 0) {
    // If any two trips meet, then the first meets one that lies within its reach.
    units = std::min(units - 1, length(unit_reach(view, root)) / std::abs(root.stride_bytes)) + 1;
  }
  const int64_t budget =
      budget_blocks +
      8 * (std::ssize(program.descriptors) + std::ssize(program.narrow) + std::ssize(program.wide));
  if (count_blocks(root, units) > budget) {
    const Overlap corner = test_corner(program, units, budget);
    if (corner.verdict == Verdict::found) return corner;
  }
  return test_exactly(view, units, budget);
}

}  // namespace stridepack::detail
