// Whether some boxes hold each cell of another exactly once.
#pragma once

#include <optional>
#include <vector>

#include "datatype/node.hpp"
#include "stridepack/layout.hpp"

namespace stridepack::exchange {

/// The indices along each axis.
using Box = std::vector<detail::Interval>;

/// A cell, and the indices of the boxes that hold it: none, or several in ascending order.
struct Miscovered {
  Shape cell;
  std::vector<int> boxes;
};

/// `region` is not empty. Each box has its number of axes, or is ignored.
std::optional<Miscovered> find_miscovered(const Box& region, const std::vector<Box>& boxes);

}  // namespace stridepack::exchange
