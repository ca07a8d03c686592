// Finding a position of the packed stream within one descriptor. Applied from the root down, that
// is one division per loop and one binary search per body or ragged list.
#pragma once

#include <cstdint>

#include "program/descriptor.hpp"

namespace stridepack::detail {

/// The last index below `count` whose key is at most `value`. Keys ascend, and key(0) qualifies.
template <class Key>
constexpr std::int64_t last_at_most(std::int64_t count, std::int64_t value, const Key& key) {
  std::int64_t low = 0;
  while (count > 1) {
    const std::int64_t half = count / 2;
    low += key(low + half) <= value ? half : 0;
    count -= half;
  }
  return low;
}

/// The run of a ragged descriptor that holds `unit`, known to be from `first` to `last`.
constexpr std::int64_t find_run(const ProgramView& program, const Descriptor& d, std::int64_t unit,
                                std::int64_t first, std::int64_t last) {
  return first + last_at_most(last - first + 1, unit,
                              [&](std::int64_t run) { return program.run_start(d, first + run); });
}

constexpr std::int64_t find_run(const ProgramView& program, const Descriptor& d,
                                std::int64_t unit) {
  // No run is empty, which bounds the search.
  return find_run(program, d, unit, 0, unit < d.entries ? unit : d.entries - 1);
}

/// The offset of a unit from the descriptor's first, given the run that holds it.
constexpr std::int64_t offset_in_run(const ProgramView& program, const Descriptor& d,
                                     std::int64_t run, std::int64_t unit) {
  return program.entry(d, run) + (unit - program.run_start(d, run)) * d.stride_bytes;
}

/// The member of a loop's body that holds byte `position` of a trip.
constexpr const Descriptor& find_member(const ProgramView& program, const Descriptor& loop,
                                        std::int64_t position) {
  const std::int64_t members = loop.members();
  if (members == 1) return *loop.body();
  return program.member(loop, last_at_most(members, position, [&](std::int64_t index) {
                          return program.member(loop, index).before_bytes;
                        }));
}

/// The offset of a unit from the descriptor's first.
constexpr std::int64_t unit_offset(const ProgramView& program, const Descriptor& d,
                                   std::int64_t unit) {
  if (d.form == Form::strided) return unit * d.stride_bytes;
  if (d.form == Form::list) return program.entry(d, unit);
  return offset_in_run(program, d, find_run(program, d, unit), unit);
}

/// Calls `visit(offset, units)` for each evenly spaced run among `count` units from `first`, until
/// it returns false. Returns whether it reached the end.
template <class Visit>
constexpr bool for_each_unit_run(const ProgramView& program, const Descriptor& d,
                                 std::int64_t first, std::int64_t count, const Visit& visit) {
  if (d.form == Form::strided) return visit(first * d.stride_bytes, count);
  const std::int64_t last = first + count;
  if (d.form == Form::list) {
    for (std::int64_t unit = first; unit < last; ++unit) {
      if (!visit(program.entry(d, unit), std::int64_t{1})) return false;
    }
    return true;
  }
  for (std::int64_t run = find_run(program, d, first); first < last; ++run) {
    const std::int64_t skipped = first - program.run_start(d, run);
    const std::int64_t run_end = program.run_start(d, run + 1);
    const std::int64_t end = run_end < last ? run_end : last;
    if (!visit(program.entry(d, run) + skipped * d.stride_bytes, end - first)) return false;
    first = end;
  }
  return true;
}

}  // namespace stridepack::detail
