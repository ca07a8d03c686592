// A proof, in time that follows the size of the program, that a layout holds no byte twice.
#pragma once

#include <cstdint>

#include "program/descriptor.hpp"

namespace stridepack::detail {

/// Whether, in the first `units` of `d`, the members of each body keep to stretches of their own,
/// and each list steps over all that is repeated at shorter distances. False proves nothing.
bool proves_nested(const ProgramView& program, const Descriptor& d, std::int64_t units);

}  // namespace stridepack::detail
