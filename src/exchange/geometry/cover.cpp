// The region is halved as in a k-d tree, until no box ends inside it.
#include "exchange/geometry/cover.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>

namespace stridepack::exchange {
namespace {

using detail::Interval;
using std::int64_t;

bool intervals_meet(Interval a, Interval b) {
  return std::max(a.low, b.low) < std::min(a.high, b.high);
}

struct Cut {
  std::size_t axis;
  int64_t index;
  int64_t split_boxes;
};

/// Of the median ends along each axis, the one that goes through the fewest boxes.
std::optional<Cut> choose_cut(const Box& region, const std::vector<Box>& boxes,
                              const std::vector<int>& inside) {
  std::optional<Cut> best;
  std::vector<int64_t> ends;
  for (std::size_t axis = 0; axis < region.size(); ++axis) {
    ends.clear();
    for (const int box : inside) {
      const auto [low, high] = boxes[box][axis];
      if (low > region[axis].low) ends.push_back(low);
      if (high < region[axis].high) ends.push_back(high);
    }
    if (ends.empty()) continue;
    const auto median = ends.begin() + std::ssize(ends) / 2;
    std::ranges::nth_element(ends, median);
    const int64_t split_boxes = std::ranges::count_if(inside, [&](int box) {
      return boxes[box][axis].low < *median && *median < boxes[box][axis].high;
    });
    if (!best || split_boxes < best->split_boxes) best = {axis, *median, split_boxes};
  }
  return best;
}

/// `inside` lists the boxes that meet the region.
std::optional<Miscovered> search(Box region, const std::vector<Box>& boxes,
                                 const std::vector<int>& inside) {
  const std::optional<Cut> cut = choose_cut(region, boxes, inside);
  if (!cut) {
    if (inside.size() == 1) return std::nullopt;
    Shape cell(region.size());
    std::ranges::transform(region, cell.begin(), &Interval::low);
    return Miscovered{cell, inside};
  }
  const auto [low, high] = region[cut->axis];
  for (const Interval half : {Interval{low, cut->index}, Interval{cut->index, high}}) {
    region[cut->axis] = half;
    std::vector<int> in_half;
    std::ranges::copy_if(inside, std::back_inserter(in_half),
                         [&](int box) { return intervals_meet(boxes[box][cut->axis], half); });
    if (auto found = search(region, boxes, in_half)) return found;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Miscovered> find_miscovered(const Box& region, const std::vector<Box>& boxes) {
  std::vector<int> inside;
  for (int box = 0; box < std::ssize(boxes); ++box) {
    if (std::ranges::equal(boxes[box], region, intervals_meet)) inside.push_back(box);
  }
  return search(region, boxes, inside);
}

}  // namespace stridepack::exchange
