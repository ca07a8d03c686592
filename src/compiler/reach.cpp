#include "compiler/reach.hpp"

#include <algorithm>

#include "program/seek.hpp"

namespace stridepack::detail {

Interval unit_reach(const ProgramView& program, const Descriptor& d) {
  if (d.op == Op::elem) return {0, d.unit_bytes};
  Interval all;
  for (const Descriptor* member = d.body(); member != d.end_loop(); member = member->next()) {
    all = hull(all, member_reach(program, *member));
  }
  return all;
}

Interval reach(const ProgramView& program, const Descriptor& d, std::int64_t first,
               std::int64_t count) {
  Interval origins{INT64_MAX, INT64_MIN};
  for_each_unit_run(program, d, first, count, [&](std::int64_t offset, std::int64_t units) {
    const std::int64_t last = offset + (units - 1) * d.stride_bytes;
    origins = {std::min({origins.low, offset, last}), std::max({origins.high, offset, last})};
    return true;
  });
  const Interval unit = unit_reach(program, d);
  return {origins.low + unit.low, origins.high + unit.high};
}

Interval member_reach(const ProgramView& program, const Descriptor& d) {
  const Interval own = reach(program, d, 0, d.units);
  return {d.displacement_bytes + own.low, d.displacement_bytes + own.high};
}

std::int64_t count_blocks(const Descriptor& d, std::int64_t count) {
  if (d.op == Op::elem) return d.form == Form::ragged ? d.entries : count;
  std::int64_t per_trip = 0;
  for (const Descriptor* member = d.body(); member != d.end_loop(); member = member->next()) {
    per_trip += count_blocks(*member, member->units);
  }
  return per_trip * count;
}

}  // namespace stridepack::detail
