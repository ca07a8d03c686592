// Positions of the packed stream, counted in elements.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/compiler.hpp"
#include "stridepack/datatype.hpp"

namespace stridepack::detail {

/// The typed program of one item, with the elements before each descriptor.
class TypedPlan {
 public:
  /// The type has data. Throws `limit`.
  static const TypedPlan& of(const Datatype& type);

  struct Place {
    std::int64_t elements = 0;     ///< Whole ones before the position.
    std::int64_t extra_bytes = 0;  ///< Of the element that the position lies in.
  };

  /// `position` lies within one item.
  [[nodiscard]] Place locate(std::int64_t position) const;

 private:
  struct Elements {
    std::int64_t before = 0;  ///< In its body.
    std::int64_t per_unit = 0;
  };

  explicit TypedPlan(const Datatype& type);

  /// Fills in the entries of `d` and all in it, and returns how many elements it has.
  std::int64_t count_elements(const Descriptor& d, std::int64_t before);

  Program program_;
  std::vector<Elements> elements_;
};

}  // namespace stridepack::detail
