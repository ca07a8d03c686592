// Measuring memory.
#pragma once

#include "race.hpp"

namespace stridepack::benchmarks {

/// How far one call raises resident memory at its peak. `tidy` runs before and after it.
double peak_bytes(const Contestant& contestant);

}  // namespace stridepack::benchmarks
