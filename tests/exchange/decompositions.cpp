#include "exchange/decompositions.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <numeric>
#include <optional>

namespace stridepack::support {
namespace {

using std::int64_t;
using std::uint64_t;

void for_each_index(const Shape& shape, const std::function<void(const Shape&)>& visit) {
  const int64_t count = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  Shape index(shape.size());
  for (int64_t flat = 0; flat < count; ++flat) {
    for (int64_t axis = std::ssize(shape) - 1, rest = flat; axis >= 0; rest /= shape[axis--]) {
      index[axis] = rest % shape[axis];
    }
    visit(index);
  }
}

std::vector<int> random_order(Random& random, std::size_t size) {
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  random.shuffle(order);
  return order;
}

Layout random_layout(Random& random, Format format, const Shape& shape) {
  Shape strides(shape.size());
  int64_t offset = random.between(0, 3);
  int64_t stride = random.one_in(5) ? 2 : 1;
  for (const int axis : random_order(random, shape.size())) {
    const int64_t steps = std::max<int64_t>(shape[axis] - 1, 0);
    const bool reversed = random.one_in(5);
    strides[axis] = reversed ? -stride : stride;
    if (reversed) offset += steps * stride;
    stride *= steps + (random.one_in(3) ? 2 : 1);
  }
  return Layout::in_elements(format, shape, strides, offset);
}

Format stored(Dtype dtype, bool Format::* flag) {
  Format format(dtype);
  format.*flag = true;
  return format;
}

Format any_format(Random& random) {
  using enum Dtype;
  return random.pick<Format>({uint8, float16, float32, float64, complex64, float8_e5m2, bit, int4,
                              float6_e2m3fn, stored(int32, &Format::swapped),
                              stored(uint4, &Format::padded), stored(float32, &Format::negated)});
}

/// A rank's ghosts and own cells along one dimension.
struct Stretch {
  int64_t low = 0;
  int64_t first = 0;
  int64_t owned = 1;
  int64_t shared = 0;
  int64_t high = 0;
  int64_t total = 0;
  bool wraps = false;
};

/// A rank's block of a field.
struct GhostedBlock {
  /// The global index of an element, unless it is a ghost that is left alone.
  [[nodiscard]] std::optional<Shape> cell(const Shape& index, bool corners) const {
    Shape cell = index;
    int outside = 0;
    for (std::size_t dimension = 0; dimension < along.size(); ++dimension) {
      const Stretch& stretch = along[dimension];
      const std::optional<int> axis = options.axes[dimension];
      const int64_t inner = axis ? index[*axis] - stretch.low : 0;
      int64_t& global = axis ? cell[*axis] : cell.emplace_back();
      global = stretch.first + inner;
      if (stretch.wraps) global = (global % stretch.total + stretch.total) % stretch.total;
      if (global < 0 || global >= stretch.total) return std::nullopt;
      outside += inner < 0 || inner >= stretch.owned + stretch.shared ? 1 : 0;
    }
    return corners || outside <= 1 ? std::optional(cell) : std::nullopt;
  }

  [[nodiscard]] bool owns(const Shape& index) const {
    for (std::size_t dimension = 0; dimension < along.size(); ++dimension) {
      const std::optional<int> axis = options.axes[dimension];
      const int64_t inner = axis ? index[*axis] - along[dimension].low : 0;
      if (inner < 0 || inner >= along[dimension].owned) return false;
    }
    return true;
  }

  FieldOptions options;
  std::vector<Stretch> along;
  RandomArray array;
};

/// For each place along a dimension, without ghosts.
std::vector<Stretch> random_stretches(Random& random, int places, bool wraps, bool staggered,
                                      int64_t longest) {
  std::vector<Stretch> stretches(places, {.shared = staggered ? 1 : 0, .wraps = wraps});
  int64_t total = 0;
  for (Stretch& stretch : stretches) {
    stretch.first = total;
    stretch.owned = longest == 0 ? 1 : random.between(total == 0 ? 1 : 0, longest);
    if (!wraps && &stretch == &stretches.back()) stretch.owned += std::exchange(stretch.shared, 0);
    total += stretch.owned;
  }
  for (Stretch& stretch : stretches) stretch.total = total;
  return stretches;
}

std::vector<GhostedBlock> random_field(Random& random, const RandomHalo& halo, int ranks) {
  const int dimensions = static_cast<int>(halo.grid.size());
  const Format format = halo.accumulates
                            ? random.pick<Format>({Dtype::uint8, Dtype::uint16, Dtype::uint64})
                            : any_format(random);
  Shape shape(dimensions + random.between(0, 1), random.between(1, 3));
  const std::vector<int> order = random_order(random, shape.size());
  FieldOptions options;
  std::vector<std::vector<Stretch>> places;
  for (int dimension = 0; dimension < dimensions; ++dimension) {
    const bool spans = !random.one_in(8);
    const bool staggered = spans && random.one_in(4);
    options.axes.push_back(spans ? std::optional(order[dimension]) : std::nullopt);
    if (staggered) options.staggered.push_back(dimension);
    places.push_back(random_stretches(random, halo.grid[dimension], halo.periodic[dimension] != 0,
                                      staggered, spans ? random.pick({1, 3, 6}) : 0));
  }
  const bool own_widths = random.one_in(2);
  std::vector<GhostedBlock> blocks;
  for (int rank = 0; rank < ranks; ++rank) {
    std::vector<Stretch> along;
    std::vector<Width> widths;
    for (int dimension = 0, step = ranks; dimension < dimensions; ++dimension) {
      step /= halo.grid[dimension];
      Stretch& stretch = along.emplace_back(places[dimension][rank / step % halo.grid[dimension]]);
      widths.push_back(own_widths ? Width(random.between(0, 3), random.between(0, 3))
                                  : halo.options.width.each.front());
      stretch.low = widths.back().low;
      stretch.high = widths.back().high;
      if (const std::optional<int> axis = options.axes[dimension]) {
        shape[*axis] = stretch.low + stretch.owned + stretch.shared + stretch.high;
      }
    }
    if (own_widths) options.width = widths;
    blocks.push_back({options, along, {random, format, shape}});
  }
  return blocks;
}

RandomArray after_step(const std::vector<GhostedBlock>& blocks, int rank, const RandomHalo& halo) {
  std::map<Shape, uint64_t> global;
  for (const GhostedBlock& block : blocks) {
    for_each_index(block.array.layout.shape(), [&](const Shape& index) {
      const std::optional<Shape> cell = block.cell(index, halo.options.corners);
      if (cell && (halo.accumulates || block.owns(index))) global[*cell] += block.array.get(index);
    });
  }
  const GhostedBlock& own = blocks[rank];
  RandomArray array = own.array;
  for_each_index(array.layout.shape(), [&](const Shape& index) {
    const std::optional<Shape> cell = own.cell(index, halo.options.corners);
    if (cell && (!halo.accumulates || own.owns(index))) array.set(index, global.at(*cell));
  });
  return array;
}

struct PlacedShape {
  Shape origin;
  Shape shape;
};

/// Cuts a random box in two until there is one for each rank. Some may be empty.
std::vector<PlacedShape> random_partition(Random& random, const PlacedShape& whole, int ranks) {
  std::vector<PlacedShape> boxes = {whole};
  while (std::ssize(boxes) < ranks) {
    PlacedShape& low = boxes[random.between(0, std::ssize(boxes) - 1)];
    PlacedShape high = {{}, {0}};
    if (!whole.shape.empty()) {
      const int64_t axis = random.between(0, std::ssize(whole.shape) - 1);
      high = low;
      low.shape[axis] = random.between(0, low.shape[axis]);
      high.origin[axis] += low.shape[axis];
      high.shape[axis] -= low.shape[axis];
    }
    boxes.push_back(high);
  }
  random.shuffle(boxes);
  return boxes;
}

PlacedShape random_part(Random& random, PlacedShape box) {
  for (std::size_t axis = 0; axis < box.shape.size(); ++axis) {
    if (random.one_in(2)) continue;
    const int64_t skipped = random.between(0, box.shape[axis] - 1);
    box.origin[axis] += skipped;
    box.shape[axis] = random.between(0, box.shape[axis] - skipped);
  }
  return box;
}

/// How the numbers from 0 to 3 are stored.
struct Coding {
  Format format;
  std::array<uint64_t, 4> codes;
};

const Coding& random_coding(Random& random) {
  static const std::array<Coding, 9> codings = {{
      {Dtype::int8, {0, 1, 2, 3}},
      {Dtype::uint4, {0, 1, 2, 3}},
      {stored(Dtype::int4, &Format::padded), {0, 1, 2, 3}},
      {stored(Dtype::int16, &Format::swapped), {0, 0x100, 0x200, 0x300}},
      {Dtype::float4_e2m1fn, {0, 2, 4, 5}},
      {Dtype::float8_e4m3fn, {0, 0x38, 0x40, 0x44}},
      {Dtype::bfloat16, {0, 0x3f80, 0x4000, 0x4040}},
      {Dtype::float32, {0, 0x3f800000, 0x40000000, 0x40400000}},
      {Dtype::float64, {0, uint64_t{0x3ff} << 52, uint64_t{0x400} << 52, uint64_t{0x4008} << 48}},
  }};
  return codings[random.between(0, std::ssize(codings) - 1)];
}

Shape plus(Shape index, const Shape& origin) {
  std::ranges::transform(index, origin, index.begin(), std::plus());
  return index;
}

}  // namespace

RandomArray::RandomArray(Random& random, Format format, const Shape& shape)
    : layout(random_layout(random, format, shape)), bytes(random.bytes(layout.high_byte() + 8)) {}

int64_t RandomArray::first_bit(const Shape& index) const {
  return std::inner_product(index.begin(), index.end(), layout.strides_bits().begin(),
                            layout.offset_bits());
}

uint64_t RandomArray::get(const Shape& index) const {
  uint64_t value = 0;
  for (int64_t bit = 0, at = first_bit(index); bit < layout.format().storage_bits(); ++bit, ++at) {
    value |= (std::to_integer<uint64_t>(bytes[at / 8]) >> at % 8 & 1) << bit;
  }
  return value;
}

void RandomArray::set(const Shape& index, uint64_t value) {
  const uint64_t changes = get(index) ^ value;
  for (int64_t bit = 0, at = first_bit(index); bit < layout.format().storage_bits(); ++bit, ++at) {
    bytes[at / 8] ^= static_cast<std::byte>((changes >> bit & 1) << at % 8);
  }
}

RandomHalo::RandomHalo(uint64_t seed, int ranks, int rank) {
  Random random(seed);
  grid.assign(random.between(1, 3), 1);
  for (int rest = ranks, prime = 2; rest > 1; ++prime) {
    for (; rest % prime == 0; rest /= prime) grid[random.between(0, std::ssize(grid) - 1)] *= prime;
  }
  while (periodic.size() < grid.size()) periodic.push_back(random.one_in(3) ? 0 : 1);
  options = {.width = random.between(1, 2), .corners = !random.one_in(3)};
  accumulates = random.one_in(3);
  for (int64_t count = random.between(1, 3); count > 0; --count) {
    const std::vector<GhostedBlock> blocks = random_field(random, *this, ranks);
    field_options.push_back(blocks[rank].options);
    arrays.push_back(blocks[rank].array);
    expected.push_back(after_step(blocks, rank, *this));
  }
}

std::vector<Field> RandomHalo::fields() {
  std::vector<Field> all;
  all.reserve(arrays.size());
  for (RandomArray& array : arrays) all.emplace_back(array.view(), field_options[all.size()]);
  return all;
}

bool RandomHalo::is_right() const {
  return std::ranges::equal(arrays, expected, {}, &RandomArray::bytes, &RandomArray::bytes);
}

RandomRedistribution::RandomRedistribution(uint64_t seed, int ranks, int rank) {
  Random random(seed);
  PlacedShape whole;
  for (int64_t axes = random.between(0, 4), left = axes; left > 0; --left) {
    whole.origin.push_back(random.between(-5, 5));
    whole.shape.push_back(random.between(1, axes > 2 ? 7 : 40));
  }
  std::vector<PlacedShape> had = random_partition(random, whole, ranks);
  std::vector<PlacedShape> wanted = random_partition(random, whole, ranks);
  if (random.one_in(4)) had[random.between(0, ranks - 1)] = random_part(random, whole);
  for (PlacedShape& box : wanted) {
    if (random.one_in(3)) box = random_part(random, whole);
  }

  const bool casts = random.one_in(2);
  const Format format = any_format(random);
  std::multimap<Shape, uint64_t> global;
  for (int each = 0; each < ranks; ++each) {
    const Coding& coding = random_coding(random);
    RandomArray array(random, casts ? coding.format : format, had[each].shape);
    for_each_index(had[each].shape, [&](const Shape& index) {
      const uint64_t value = casts ? random.between(0, 3) : array.get(index);
      if (casts) array.set(index, coding.codes[value]);
      global.emplace(plus(index, had[each].origin), value);
    });
    if (each == rank) sides.push_back({had[each].origin, array});
  }
  for (int each = 0; each < ranks; ++each) {
    const Coding& coding = random_coding(random);
    RandomArray array(random, casts ? coding.format : format, wanted[each].shape);
    if (each == rank) sides.push_back({wanted[each].origin, array});
    for_each_index(wanted[each].shape, [&](const Shape& index) {
      const Shape cell = plus(index, wanted[each].origin);
      if (global.count(cell) == 1) {
        const uint64_t value = global.find(cell)->second;
        array.set(index, casts ? coding.codes[value] : value);
      } else if (fault.empty()) {
        fault = "on rank " + std::to_string(each) + ": it wants the cell";
      }
    });
    if (each == rank) expected = array.bytes;
  }
}

}  // namespace stridepack::support
