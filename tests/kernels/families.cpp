#include "kernels/families.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "stridepack/constructors.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;
using Numbers = std::vector<int64_t>;

/// About the most memory that a layout spans, which keeps each check short.
constexpr int64_t budget_bytes = 1 << 17;

struct Axis {
  int64_t count;
  int64_t stride_bytes;
};

/// A block of the widest elements that divide it, which the oracle expands fastest.
Datatype block_of(int64_t bytes) {
  const Datatype& element = bytes % 8 == 0 ? int64 : bytes % 4 == 0 ? int32 : byte;
  return contiguous(bytes / element.size(), element);
}

int64_t element_width(Random& random) {
  return random.one_in(4) ? random.pick({3, 5, 6, 12, 24, 32}) : random.pick({1, 2, 4, 8, 16});
}

int64_t power_of_two_from(int64_t least) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(least)));
}

/// From 1 to thousands, and often at or beside a multiple of the vector length.
int64_t trips(int64_t stride_bytes, Random& random, int64_t budget = budget_bytes) {
  const int64_t most = std::clamp<int64_t>(budget / (std::abs(stride_bytes) + 1), 2, 4000);
  const int64_t count = random.one_in(2) ? random.magnitude(most) : random.between(1, most);
  return count > 16 && random.one_in(3) ? count / 16 * 16 + random.between(-1, 1) : count;
}

/// A distance at which things of `width` bytes do not overlap.
int64_t pitch(int64_t width, int64_t unit, Random& random) {
  switch (random.between(0, 5)) {
    case 0:
      return power_of_two_from(width);
    case 1:
      return width + random.magnitude(70);
    case 2:
      return width + unit * random.between(1, 3);
    default:
      return width;
  }
}

/// Repeats `type` along axes that are listed from the fastest in the stream to the slowest. The
/// slowest may become the call's count.
Items along(const std::vector<Axis>& axes, Datatype type, Random& random) {
  for (const Axis& axis : axes) {
    if (&axis == &axes.back() && random.one_in(2)) {
      return {resized(0, axis.stride_bytes, type), axis.count};
    }
    type = hvector(axis.count, 1, axis.stride_bytes, type);
  }
  return {type};
}

/// The axes of a padded array, from the fastest in memory, with some of them flipped.
std::vector<Axis> array_axes(const Numbers& counts, int64_t width, Random& random) {
  std::vector<Axis> axes;
  int64_t stride = width;
  for (const int64_t count : counts) {
    axes.push_back({count, random.one_in(8) ? -stride : stride});
    stride = pitch(stride * count, width, random);
  }
  return axes;
}

/// The sides of a box of at most `cells`.
Numbers box(int64_t rank, int64_t cells, Random& random) {
  Numbers sides(rank, 2);
  cells >>= rank;
  for (int64_t& side : sides) {
    const int64_t factor = random.between(1, std::clamp<int64_t>(cells, 1, random.pick({3, 24})));
    side = 2 * factor + random.between(0, 1);
    cells /= factor;
  }
  random.shuffle(sides);
  return sides;
}

/// Ascending starts for blocks of these lengths, with gaps of up to `gap`.
Numbers spaced(const Numbers& lengths, int64_t gap, Random& random) {
  Numbers starts;
  int64_t next = random.between(-gap, gap);
  for (const int64_t length : lengths) {
    starts.push_back(next);
    next += length + random.between(0, gap);
  }
  return starts;
}

/// Blocks of `item` in ascending, descending or random order. Rarely, one comes twice.
Datatype list_of(const Numbers& lengths, const Datatype& item, Random& random) {
  const bool in_bytes = random.one_in(3);
  Numbers widths = lengths;
  if (in_bytes) {
    for (int64_t& width : widths) width *= item.extent();
  }
  const Numbers starts = spaced(widths, random.pick({1, 3, 9}), random);
  Numbers order(lengths.size());
  std::iota(order.begin(), order.end(), 0);
  if (random.one_in(2)) random.shuffle(order);
  if (random.one_in(8)) std::ranges::reverse(order);
  if (random.one_in(20)) order.push_back(random.pick<int64_t>(order));

  // Far from the origin, displacements need 64 bits.
  const int64_t base = random.one_in(4) ? random.pick({-1, 1}) * (int64_t{1} << 36) : 0;
  Integers blocklens;
  Integers displacements;
  for (const int64_t block : order) {
    blocklens.push_back(lengths[block]);
    displacements.push_back(base + starts[block]);
  }
  return in_bytes ? hindexed(blocklens, displacements, item)
                  : indexed(blocklens, displacements, item);
}

Numbers ragged_lengths(int64_t longest, int64_t item_bytes, Random& random) {
  Numbers lengths(trips((longest + 4) * item_bytes, random));
  for (int64_t& length : lengths) length = random.between(0, longest);
  if (random.one_in(4)) lengths[lengths.size() / 2] = 300 / item_bytes + random.between(1, 9);
  return lengths;
}

Datatype record(Random& random) {
  const int64_t longest = random.pick({4, 8, 24, 100});
  Numbers widths(random.one_in(6) ? random.between(7, 40) : random.between(2, 6));
  for (int64_t& width : widths) {
    width = random.one_in(2) ? random.pick({1, 2, 4, 8}) : random.between(1, longest);
  }
  const Numbers starts = spaced(widths, random.pick({1, 4, 16, 80}), random);
  Numbers order(widths.size());
  std::iota(order.begin(), order.end(), 0);
  if (random.one_in(3)) random.shuffle(order);
  Integers blocklens;
  Integers displacements;
  for (const int64_t field : order) {
    blocklens.push_back(widths[field]);
    displacements.push_back(starts[field]);
  }
  const Datatype fields = hindexed(blocklens, displacements, byte);
  return resized(0, pitch(fields.true_extent(), 4, random), fields);
}

}  // namespace

Items strided_blocks_of(int64_t width_bytes, Random& random) {
  int64_t stride =
      random.pick({width_bytes + random.between(1, 3), width_bytes + random.magnitude(200),
                   width_bytes * random.between(2, 8),
                   power_of_two_from(width_bytes + 1) << random.between(0, 6)});
  if (random.one_in(8)) stride = random.one_in(2) ? 0 : random.between(0, width_bytes);
  if (random.one_in(4)) stride = -stride;
  const int64_t count = trips(std::max(width_bytes, std::abs(stride)), random);
  return along({{count, stride}}, block_of(width_bytes), random);
}

Items short_blocks(Random& random) { return strided_blocks_of(random.magnitude(32), random); }

Items long_blocks(Random& random) {
  return strided_blocks_of(256 + random.magnitude(40000), random);
}

Items nests(Random& random) {
  const int64_t width = random.one_in(2) ? element_width(random) : random.magnitude(200);
  const int64_t rank = random.between(2, 5);
  const int64_t stride = width + random.magnitude(20);
  std::vector<Axis> axes =
      array_axes(box(rank, budget_bytes / stride / rank / 2, random), stride, random);
  if (random.one_in(15)) axes[random.between(0, rank - 1)].stride_bytes = 0;
  return along(axes, block_of(width), random);
}

Items transposes(Random& random) {
  const int64_t width = element_width(random);
  Numbers sides = {trips(width, random, random.pick({80, 300}) * width + 300), 0};
  sides[1] = trips(sides[0] * width, random, budget_bytes / 2);
  random.shuffle(sides);
  const std::vector<Axis> axes = array_axes(sides, width, random);
  return along({axes[1], axes[0]}, block_of(width), random);
}

Items few_columns(Random& random) {
  const int64_t width = random.pick({1, 1, 2, 4});
  const Axis rows = {random.magnitude(4000) + 40, random.between(16, 90)};
  const Axis columns = {random.between(2, 16 / width), random.one_in(3) ? -width : width};
  return along({rows, columns}, block_of(width), random);
}

Items permutations(Random& random) {
  const int64_t width = element_width(random);
  const int64_t rank = random.between(3, 5);
  std::vector<Axis> axes = array_axes(box(rank, budget_bytes / width / 6, random), width, random);
  random.shuffle(axes);
  return along(axes, block_of(width), random);
}

Items channels(Random& random) {
  const int64_t width = element_width(random);
  const int64_t count = random.between(2, random.pick({4, 8, 16}));
  const int64_t pixel = width * (random.one_in(6) ? count + 1 : count);
  const int64_t pixels = trips(pixel, random, budget_bytes / 4);
  const int64_t sign = random.one_in(8) ? -1 : 1;
  const int64_t plane = pitch(pixels * width, width, random);
  std::vector<Axis> axes = {{pixels, pixel}, {count, sign * width}};
  if (random.one_in(2)) axes = {{count, sign * plane}, {pixels, width}};
  if (random.one_in(4)) axes.push_back({3, std::max(pixels * pixel, count * plane)});
  return along(axes, block_of(width), random);
}

Items reversals(Random& random) {
  const int64_t width = element_width(random);
  if (random.one_in(2)) return along({{trips(width, random), -width}}, block_of(width), random);
  const int64_t count = random.between(2, 4);
  const int64_t pixel = width * (count + random.between(0, 1));
  return along({{count, -width}, {trips(pixel, random), random.one_in(6) ? -pixel : pixel}},
               block_of(width), random);
}

Items faces(int64_t span_bytes, Random& random) {
  const int64_t width = random.one_in(2) ? element_width(random) : random.magnitude(127);
  const int64_t row = 2 * width + random.between(128, 300);
  const int64_t rows = random.pick({16, 63, 64, 65, 300});
  const int64_t planes = random.between(2, 4);
  const auto either_way = [&](int64_t stride) { return random.one_in(4) ? -stride : stride; };
  std::vector<Axis> axes = {{rows, either_way(row)},
                            {planes, either_way(span_bytes / (planes - 1) + 1)}};
  if (random.one_in(2)) axes.insert(axes.begin(), {2, either_way(row - width - 1)});
  return along(axes, block_of(width), random);
}

Items records(Random& random) {
  const Datatype item = record(random);
  const int64_t extent = item.extent();
  switch (random.between(0, 5)) {
    case 0: {
      const int64_t stride = extent * random.pick({-3, -1, 2, 5});
      return along({{trips(stride, random), stride}}, item, random);
    }
    case 1:
      return along(array_axes(box(2, budget_bytes / 4 / extent, random), extent, random), item,
                   random);
    case 2:
      return {list_of(Numbers(trips(4 * extent, random), 1), item, random)};
    case 3:
      return {list_of(ragged_lengths(random.pick({3, 20}), extent, random), item, random)};
    default:
      return along({{trips(extent, random, budget_bytes / 4), extent}}, item, random);
  }
}

Items index_lists(Random& random) {
  const int64_t width = random.one_in(4) ? random.magnitude(600) : element_width(random);
  const int64_t length = random.pick({1, 1, 1, 3});
  const Numbers lengths(trips(4 * length * width, random), length);
  return {list_of(lengths, block_of(width), random), random.pick({1, 1, 2})};
}

Items ragged_lists(Random& random) {
  const int64_t width = element_width(random);
  const Numbers lengths = ragged_lengths(random.pick({2, 4, 8, 16, 40, 500}), width, random);
  return {list_of(lengths, block_of(width), random), random.pick({1, 1, 2})};
}

Items masks(Random& random) {
  const Datatype item = random.one_in(5) ? record(random) : block_of(element_width(random));
  const int64_t percent = random.pick({3, 30, 50, 70, 97});
  std::vector<char> mask(trips(item.extent(), random, budget_bytes / 2));
  for (char& selected : mask) selected = static_cast<char>(random.between(1, 100) <= percent);
  return {masked(mask, item), random.pick({1, 1, 2})};
}

}  // namespace stridepack::support
