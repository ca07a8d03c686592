// From views that have passed their checks, and are not empty, to programs or tiles.
#pragma once

#include <optional>

#include "stridepack/integers.hpp"
#include "stridepack/view.hpp"
#include "transform/caster.hpp"

namespace stridepack::detail {

/// Which elements take part, if not all.
struct Selection {
  const View* mask = nullptr;
  const Integers* indices = nullptr;
  int axis = -1;
  int listed_side = -1;
};

/// For views of one format, which may overlap in any way. Returns false, having done nothing, if
/// the copy needs tiles or is faster with them.
bool copy_stored_bytes(const View& from, const View& to, int threads);

/// The two views are apart, or each element is written where it is read.
void copy_in_tiles(const View& from, const View& to, const std::optional<Caster>& caster,
                   const Selection& selection, int threads, bool overwrites_input);

}  // namespace stridepack::detail
