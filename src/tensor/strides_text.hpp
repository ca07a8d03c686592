// Strides as messages give them.
#pragma once

#include <cstdint>
#include <string>

#include "tensor/shapes.hpp"

namespace stridepack::detail {

/// Such as "[52, 4] bytes". They are in bits only for packed elements.
inline std::string strides_text(const Layout& layout) {
  Shape strides = layout.strides_bits();
  if (layout.format().storage_bits() < 8) return shape_text(strides) + " bits";
  for (std::int64_t& stride : strides) stride /= 8;
  return shape_text(strides) + " bytes";
}

}  // namespace stridepack::detail
