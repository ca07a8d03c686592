#include "compiler/nesting.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <span>
#include <vector>

#include "compiler/byte_set.hpp"
#include "compiler/reach.hpp"
#include "compiler/strided_blocks.hpp"
#include "program/seek.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;

/// Sorting an entry of a list takes about as long as a look at this many blocks.
constexpr int64_t blocks_per_sorted_entry = 16;
/// Strides that need more are left to the tests that can go on to every block.
constexpr int64_t tries_per_proof = 256;

/// Where the units of one descriptor start.
struct Spacing {
  int64_t least_bytes;  ///< Between two of them. Not positive if that is unknown.
  int64_t span_bytes;   ///< From the lowest to the highest.
  bool strided;
};

/// The least distance between runs that are added in ascending or descending order.
class RunSpacing {
 public:
  /// Returns whether they are still in order.
  bool add(Interval run) {
    if (previous_) {
      up_ = std::min(up_, run.low - previous_->high);
      down_ = std::min(down_, previous_->low - run.high);
    }
    all_ = hull(all_, run);
    previous_ = run;
    return least_bytes() > 0;
  }

  [[nodiscard]] int64_t least_bytes() const { return std::max(up_, down_); }
  [[nodiscard]] int64_t span_bytes() const { return length(all_); }

 private:
  std::optional<Interval> previous_;
  Interval all_;  ///< The first unit is at 0.
  int64_t up_ = INT64_MAX;
  int64_t down_ = INT64_MAX;
};

/// Not positive unless a list that starts at 0 ascends, as most do. It is vectorised.
int64_t least_step_up(std::span<const std::int32_t> offsets) {
  std::int32_t signs = 0;
  std::int32_t least = INT32_MAX;
  for (std::size_t i = 1; i < offsets.size(); ++i) {
    signs |= offsets[i];
    least = std::min(least, static_cast<std::int32_t>(int64_t{offsets[i]} - offsets[i - 1]));
  }
  return signs < 0 ? 0 : least;
}

/// `blocks` is the number that the proof would save a look at.
Spacing spacing_of(const ProgramView& program, const Descriptor& d, int64_t units, int64_t blocks) {
  const int64_t stride = std::abs(d.stride_bytes);
  if (d.form == Form::strided) return {stride, (units - 1) * stride, true};
  if (d.form == Form::list && !d.wide) {
    const std::span offsets(program.narrow + d.table, units);
    if (const int64_t step = least_step_up(offsets); step > 0) return {step, offsets.back(), false};
  }
  const auto for_each_run = [&](const auto& visit) {
    return for_each_unit_run(program, d, 0, units, [&](int64_t offset, int64_t count) {
      const int64_t last = offset + (count - 1) * d.stride_bytes;
      return visit(Interval{std::min(offset, last), std::max(offset, last)});
    });
  };
  RunSpacing runs;
  if (!for_each_run([&](Interval run) { return runs.add(run); }) &&
      d.entries <= blocks / blocks_per_sorted_entry) {
    std::vector<Interval> sorted;
    sorted.reserve(d.entries);
    for_each_run([&](Interval run) { return sorted.push_back(run), true; });
    std::ranges::sort(sorted, {}, &Interval::low);
    runs = {};
    for (const Interval run : sorted) runs.add(run);
  }
  return {d.form == Form::ragged ? std::min(stride, runs.least_bytes()) : runs.least_bytes(),
          runs.span_bytes(), false};
}

bool proves_members_apart(const ProgramView& program, const Descriptor& loop) {
  std::vector<Interval> members;
  for (const Descriptor* member = loop.body(); member != loop.end_loop(); member = member->next()) {
    if (!proves_nested(program, *member, member->units)) return false;
    members.push_back(member_reach(program, *member));
  }
  return !sort_and_find_repeat(members);
}

}  // namespace

// Loops that hold nothing but each other cover the same bytes in any order, so they are taken from
// the shortest spacing up.
bool proves_nested(const ProgramView& program, const Descriptor& d, int64_t units) {
  const int64_t blocks = count_blocks(d, units);
  std::vector<Spacing> spacings;
  const Descriptor* inner = &d;
  for (;; inner = inner->body(), units = inner->units) {
    if (units > 1) {
      spacings.push_back(spacing_of(program, *inner, units, blocks));
      if (spacings.back().least_bytes <= 0) return false;
    }
    if (inner->op == Op::elem || inner->members() > 1) break;
  }
  if (inner->op == Op::loop && !proves_members_apart(program, *inner)) return false;

  std::ranges::sort(spacings, {}, &Spacing::least_bytes);
  StrideSearch search(tries_per_proof);
  StridedBlocks covered(0, length(unit_reach(program, *inner)));
  for (const auto [least_bytes, span_bytes, strided] : spacings) {
    if (strided) {
      covered.repeat(span_bytes / least_bytes + 1, least_bytes);
    } else if (least_bytes >= covered.high() && search.within(covered).ruled_out()) {
      covered = StridedBlocks(0, covered.high() + span_bytes);
    } else {
      return false;
    }
  }
  return search.within(covered).ruled_out();
}

}  // namespace stridepack::detail
