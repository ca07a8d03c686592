// A copy that goes through the cache a tile at a time, and can do anything on the way.
#pragma once

#include <optional>

#include "stridepack/dtype.hpp"
#include "tensor/axes.hpp"
#include "tensor/port.hpp"
#include "transform/caster.hpp"

namespace stridepack::detail {

/// It has passed its checks, and has a mask if its axes have three sides.
struct TiledCopy {
  const Axes& axes;
  std::array<Place, max_sides> places;
  Format from;
  Format to;
  std::optional<Caster> caster;
  /// Each element is written where it was read. Otherwise the sides do not overlap.
  bool in_place = false;
  /// The destination holds some of the caller's input, so a copy that stopped halfway could not be
  /// repeated. All memory is then taken before the first byte is written.
  bool overwrites_input = false;
};

/// Throws `Misfit`.
void run(const TiledCopy& copy, int threads);

}  // namespace stridepack::detail
