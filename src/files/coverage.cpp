// The search splits a region until one part fills it or none meets it: at the median of the parts'
// ends as in a k-d tree, and where none ends inside it, by the remainders of the shortest step. The
// parts are always given in the region's own indices.
#include "files/coverage.hpp"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <map>
#include <numeric>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"

namespace stridepack::detail {
namespace {

using std::int64_t;
using WrittenParts = std::vector<WrittenPart>;

Progression progression(int64_t first, int64_t step, int64_t count) {
  return {first, count == 1 ? 1 : step, count};
}

/// Makes `earlier` hold both, if `later` goes on from it along one axis.
bool absorb_part(WrittenPart& earlier, const WrittenPart& later) {
  const auto [own, next] = std::ranges::mismatch(earlier.axes, later.axes);
  if (own == earlier.axes.end()) return true;
  if (!std::equal(own + 1, earlier.axes.end(), next + 1) || next->step != own->step ||
      next->first - own->last() != own->step) {
    return false;
  }
  own->count += next->count;
  return true;
}

std::optional<Miswritten> search_region(Shape shape, WrittenParts parts);

/// Searches the indices `within` of an axis, from which `parts` count.
std::optional<Miswritten> search_within(Shape shape, std::size_t axis, Progression within,
                                        WrittenParts parts) {
  shape[axis] = within.count;
  std::optional<Miswritten> found = search_region(std::move(shape), std::move(parts));
  if (found) found->index[axis] = within.first + (found->index[axis] * within.step);
  return found;
}

struct RegionCut {
  std::size_t axis;
  int64_t index;
  int64_t split_parts;
};

/// Of the median ends along each axis, the one that goes through the fewest parts. A part does not
/// end where its next step would leave the region.
std::optional<RegionCut> median_cut(const Shape& shape, const WrittenParts& parts) {
  std::optional<RegionCut> best;
  std::vector<int64_t> ends;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    ends.clear();
    for (const WrittenPart& part : parts) {
      const Progression& own = part.axes[axis];
      if (own.first >= own.step) ends.push_back(own.first);
      if (own.last() + own.step < shape[axis]) ends.push_back(own.last() + 1);
    }
    if (ends.empty()) continue;
    const auto median = ends.begin() + (std::ssize(ends) / 2);
    std::ranges::nth_element(ends, median);
    const int64_t split_parts = std::ranges::count_if(parts, [&](const WrittenPart& part) {
      return part.axes[axis].first < *median && *median <= part.axes[axis].last();
    });
    if (!best || split_parts < best->split_parts) best = {axis, *median, split_parts};
  }
  return best;
}

std::optional<Miswritten> search_halves(const Shape& shape, WrittenParts parts, std::size_t axis,
                                        int64_t cut) {
  WrittenParts low;
  WrittenParts high;
  for (WrittenPart& part : std::exchange(parts, {})) {
    const auto [first, step, count] = part.axes[axis];
    const int64_t before = std::min(count, divide_up(cut - first, step));
    if (before == count) {
      low.push_back(std::move(part));
      continue;
    }
    if (before > 0) low.emplace_back(part).axes[axis] = progression(first, step, before);
    high.emplace_back(std::move(part)).axes[axis] =
        progression(first + (before * step) - cut, step, count - before);
  }
  if (auto found = search_within(shape, axis, {0, 1, cut}, std::move(low))) return found;
  return search_within(shape, axis, {cut, 1, shape[axis] - cut}, std::move(high));
}

std::optional<Miswritten> search_remainders(const Shape& shape, const WrittenParts& parts) {
  std::pair<int64_t, std::size_t> shortest{INT64_MAX, 0};
  for (const WrittenPart& part : parts) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (part.axes[axis].step > 1) shortest = std::min(shortest, {part.axes[axis].step, axis});
    }
  }
  const auto [modulus, axis] = shortest;
  std::map<int64_t, WrittenParts> by_remainder;
  for (const WrittenPart& part : parts) {
    const auto [first, step, count] = part.axes[axis];
    const int64_t common = std::gcd(step, modulus);
    const int64_t period = modulus / common;
    for (int64_t i = 0; i < std::min(count, period); ++i) {
      const int64_t index = first + (i * step);
      by_remainder[index % modulus].emplace_back(part).axes[axis] =
          progression(index / modulus, step / common, divide_up(count - i, period));
    }
  }
  for (int64_t first = 0; first < modulus; ++first) {
    const Progression within{first, modulus, divide_up(shape[axis] - first, modulus)};
    if (auto found = search_within(shape, axis, within, std::move(by_remainder[first]))) {
      return found;
    }
  }
  return std::nullopt;
}

std::optional<Miswritten> search_region(Shape shape, WrittenParts parts) {
  if (parts.empty()) return Miswritten{Shape(shape.size()), {}};
  const auto filler = std::ranges::find_if(parts, [&](const WrittenPart& part) {
    return std::ranges::equal(part.axes, shape, {}, &Progression::count);
  });
  if (filler != parts.end()) {
    const auto rival = std::ranges::find_if(
        parts, [&](const WrittenPart& part) { return part.rank != filler->rank; });
    if (rival == parts.end()) return std::nullopt;
    std::ranges::transform(rival->axes, shape.begin(), &Progression::first);
    return Miswritten{shape,
                      {std::min(filler->rank, rival->rank), std::max(filler->rank, rival->rank)}};
  }
  if (const std::optional<RegionCut> cut = median_cut(shape, parts)) {
    return search_halves(shape, std::move(parts), cut->axis, cut->index);
  }
  return search_remainders(shape, parts);
}

}  // namespace

WrittenPart locate_part(const Layout& whole, const Layout& part) {
  int64_t low_bits = part.offset_bits() - whole.offset_bits();
  for (int axis = 0; axis < part.rank(); ++axis) {
    low_bits += std::min<int64_t>(0, (part.shape()[axis] - 1) * part.strides_bits()[axis]);
  }
  WrittenPart found;
  found.axes.reserve(whole.rank());
  int64_t elements = 1;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const int64_t unit = whole.strides_bits()[axis];
    const int64_t length = whole.shape()[axis];
    Progression own{low_bits / unit % length, 1, 1};
    for (int other = 0; other < part.rank(); ++other) {
      if (part.shape()[other] == 1) continue;
      const int64_t stride = std::abs(part.strides_bits()[other]);
      const Progression candidate{own.first, stride / unit, part.shape()[other]};
      if (stride >= unit && stride % unit == 0 && candidate.last() < length) own = candidate;
    }
    elements *= own.count;
    found.axes.push_back(own);
  }
  if (part.format() != whole.format() || elements != part.elements() ||
      low_bits % whole.format().storage_bits() != 0) {
    fail(ErrorCode::invalid_argument,
         "only a slice can be written, and not a part that is broadcast or reinterpreted");
  }
  return found;
}

void add_part(WrittenParts& parts, WrittenPart part) {
  parts.push_back(std::move(part));
  while (parts.size() > 1 && absorb_part(parts[parts.size() - 2], parts.back())) parts.pop_back();
}

std::optional<Miswritten> find_miswritten(const Shape& shape, WrittenParts parts) {
  if (std::ranges::count(shape, 0) != 0) return std::nullopt;
  return search_region(shape, std::move(parts));
}

}  // namespace stridepack::detail
