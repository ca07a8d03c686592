// A walk over a tensor in boxes, whose runs suit both where it is read and where it is written.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "stridepack/layout.hpp"

namespace stridepack::detail {

using AxisOrder = std::vector<int>;

/// From the longest stride to the shortest, after the axes that go nowhere.
AxisOrder slowest_first(const Layout& layout);
/// The reverse, without the axes of length 1.
AxisOrder fastest_first(const Layout& layout);
/// The permutation that undoes one of all the axes.
AxisOrder inverse_of(const AxisOrder& order);

/// Without gaps.
Layout in_axis_order(Format format, const Shape& shape, const AxisOrder& order);

class Boxes {
 public:
  /// The boxes come in the order of `leader`, which is not empty. Their runs are as long in
  /// `other`. Given the same layout twice, they follow each other in it.
  Boxes(const Layout& leader, const Layout& other, std::int64_t most_elements);

  [[nodiscard]] std::int64_t count() const { return count_; }
  /// Of the largest.
  [[nodiscard]] const Shape& lengths() const { return box_; }

  /// Gives `work` the starts and the lengths of one. A `CastError` gets the index in the whole.
  void visit(std::int64_t number,
             const std::function<void(const Shape&, const Shape&)>& work) const;

 private:
  Layout leader_;
  AxisOrder order_;
  Shape box_;
  Shape counts_;  ///< Along each axis.
  std::int64_t count_ = 1;
};

}  // namespace stridepack::detail
