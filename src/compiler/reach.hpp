// How far in memory the units of a descriptor reach.
#pragma once

#include <cstdint>

#include "datatype/node.hpp"
#include "program/descriptor.hpp"

namespace stridepack::detail {

/// The true bounds of one block or trip, relative to its first packed byte.
Interval unit_reach(const ProgramView& program, const Descriptor& d);

/// The true bounds of `count` units from `first`, relative to the first packed byte of unit 0.
Interval reach(const ProgramView& program, const Descriptor& d, std::int64_t first,
               std::int64_t count);

/// The true bounds of all of `d`, relative to the origin of the trip around it.
Interval member_reach(const ProgramView& program, const Descriptor& d);

/// How many blocks the first `count` units have. A ragged elem must be taken whole.
std::int64_t count_blocks(const Descriptor& d, std::int64_t count);

/// The bytes of `d` over its blocks, rounded down.
inline std::int64_t mean_block(const Descriptor& d) { return d.bytes() / count_blocks(d, d.units); }

}  // namespace stridepack::detail
