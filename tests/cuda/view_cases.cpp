// Copies and casts between views, on the simulated grid and on a GPU.
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "cuda/cases.hpp"
#include "stridepack/stridepack.hpp"

namespace stridepack::support {
namespace {

using rig::OnDevice;
using std::int64_t;

/// The axes lie in any order, with gaps, and some are reversed. A source may also repeat one.
Layout random_layout(Dtype dtype, const Shape& shape, Random& random, bool is_source) {
  std::vector<std::size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  random.shuffle(order);
  Shape strides(shape.size());
  int64_t stride = random.one_in(6) ? 2 : 1;
  for (const std::size_t axis : order) {
    strides[axis] = is_source && random.one_in(12) ? 0 : random.one_in(8) ? -stride : stride;
    stride = stride * shape[axis] + (random.one_in(4) ? random.pick({1, 4}) : 0);
  }
  return Layout::in_elements(dtype, shape, strides);
}

/// In C order, from the layout's lowest byte.
std::vector<int64_t> element_offsets(const Layout& layout) {
  std::vector<int64_t> offsets = {layout.offset_bits() / 8 - layout.low_byte()};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    std::vector<int64_t> inner;
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < layout.shape()[axis]; ++i) {
        inner.push_back(offset + i * layout.strides_bits()[axis] / 8);
      }
    }
    offsets = std::move(inner);
  }
  return offsets;
}

/// `source` fills the source's first bytes.
void expect_copy(const Layout& from, const Layout& to, Random& random,
                 Overflow overflow = Overflow::saturate, std::span<const std::byte> source = {}) {
  const bool casts = from.dtype() != to.dtype();
  const bool scatters = !casts && random.one_in(4);
  Mirrored read(from.high_byte() - from.low_byte(), random, scatters);
  Mirrored written(to.high_byte() - to.low_byte(), random, scatters);
  std::ranges::copy(source, read.expected.begin());
  rig::write(read.bytes.data(), read.expected);

  const std::vector<int64_t> from_offsets = element_offsets(from);
  const std::vector<int64_t> to_offsets = element_offsets(to);
  const int from_bytes = bits(from.dtype()) / 8;
  const int to_bytes = bits(to.dtype()) / 8;
  std::vector<std::byte> values(from_offsets.size() * from_bytes);
  rig::Spans loads;
  for (std::size_t i = 0; i < from_offsets.size(); ++i) {
    std::memcpy(&values[i * from_bytes], &read.expected[from_offsets[i]], from_bytes);
    loads.emplace_back(read.bytes.subspan(from_offsets[i], from_bytes));
  }
  if (casts) {
    std::vector<std::byte> cast(to_offsets.size() * to_bytes);
    copy(View(values, Layout(from.dtype(), {from.elements()})),
         View(cast, Layout(to.dtype(), {to.elements()})), {.overflow = overflow});
    values = std::move(cast);
  }
  rig::Spans stores;
  for (std::size_t i = 0; i < to_offsets.size(); ++i) {
    std::memcpy(&written.expected[to_offsets[i]], &values[i * to_bytes], to_bytes);
    stores.emplace_back(written.bytes.subspan(to_offsets[i], to_bytes));
  }

  const Device device{Device::Kind::cuda, 0};
  const View from_view(ConstMemory(read.bytes, -from.low_byte()), from, device);
  const View to_view(Memory(written.bytes, -to.low_byte()), to, device);
  rig::run([&](cuda::Stream stream) { cuda::copy(from_view, to_view, stream, overflow); }, loads,
           stores);
  EXPECT_TRUE(written.as_expected()) << name(from.dtype()) << " to " << name(to.dtype());
}

Shape random_shape(Random& random, int64_t elements) {
  Shape shape;
  for (int64_t rank = random.between(0, 5); rank > 0; --rank) {
    const int64_t length = random.magnitude(std::clamp<int64_t>(elements, 1, 130));
    shape.push_back(length > 8 && random.one_in(2) ? length / 4 * 4 : length);
    elements /= shape.back();
  }
  return shape;
}

constexpr std::array plain_dtypes = {Dtype::uint8, Dtype::bfloat16, Dtype::float32, Dtype::int64,
                                     Dtype::complex128};
constexpr std::array float_dtypes = {Dtype::float8_e4m3fn, Dtype::float8_e5m2, Dtype::float16,
                                     Dtype::bfloat16,      Dtype::tfloat32,    Dtype::float32,
                                     Dtype::float64};

TEST_F(OnDevice, ViewsAreCopiedElementByElement) {
  for_seeds(500, [](Random& random) {
    const auto dtype = random.pick<Dtype>(plain_dtypes);
    const Shape shape = random_shape(random, 8000);
    const Layout from = random_layout(dtype, shape, random, true);
    expect_copy(from, random_layout(dtype, shape, random, false), random);
  });
}

TEST_F(OnDevice, BatchesOfMatricesAreTransposed) {
  Random random(4);
  for (const Dtype dtype : plain_dtypes) {
    for (const Shape& shape : {Shape{2, 132, 136}, {3, 4, 1100}, {2, 1100, 4}, {2, 3, 700}}) {
      expect_copy(Layout(dtype, {shape[2], shape[0], shape[1]}).permute({1, 2, 0}),
                  Layout(dtype, shape), random);
    }
  }
  const Layout many_axes(Dtype::int16, Shape(14, 2));
  expect_copy(many_axes.transpose(), many_axes, random);
}

/// Matrices of cells, whose rows run along the second axis or the third. They may have gaps between
/// cells or rows, and be mirrored.
Layout random_matrices(Dtype dtype, const Shape& shape, int along, Random& random) {
  const int across = 3 - along;
  Shape strides = {0, 0, 0, 1};
  strides[along] = shape[3] + (random.one_in(8) ? 1 : 0);
  strides[across] =
      strides[along] * shape[along] + (random.one_in(3) ? random.pick({1, 4, 16}) : 0);
  strides[0] = strides[across] * shape[across];
  if (random.one_in(6)) strides[random.between(0, 2)] *= -1;
  return Layout::in_elements(dtype, shape, strides);
}

TEST_F(OnDevice, MatricesOfAllShapesAreTransposedAndCast) {
  for_seeds(250, [](Random& random) {
    const bool casts = random.one_in(3);
    const auto from = casts ? random.pick<Dtype>(float_dtypes) : random.pick<Dtype>(plain_dtypes);
    const auto to = casts ? random.pick<Dtype>(float_dtypes) : from;
    const int64_t cell = !casts && random.one_in(3) ? random.between(2, 7) : 1;
    const int64_t cells = random.between(1100, 1100 + 36'000 * 8 / bits(from) / cell);
    const auto rounded = [&](int64_t length) {
      const int64_t grain = random.pick({1, 2, 4, 16, 16});
      return length < 8 ? length : (length + grain - 1) / grain * grain;
    };
    Shape shape = {random.one_in(6) ? 2 : 1, rounded(1 + random.magnitude(200)), 0, cell};
    shape[2] = rounded(cells / shape[1]);
    if (random.one_in(2)) std::swap(shape[1], shape[2]);
    const Layout read = random_matrices(from, shape, 1, random);
    expect_copy(read, random_matrices(to, shape, 2, random), random);
  });
}

TEST_F(OnDevice, ViewsAreCastOnTheWay) {
  for_seeds(150, [](Random& random) {
    const Shape shape = random_shape(random, 3000);
    const Layout from = random_layout(random.pick<Dtype>(float_dtypes), shape, random, true);
    expect_copy(from, random_layout(random.pick<Dtype>(float_dtypes), shape, random, false),
                random);
  });
}

TEST_F(OnDevice, CastsHoldPast32Bits) {
  const rig::Buffer large = rig::allocate(far + 4096);
  if (!large.owner) GTEST_SKIP() << "the GPU has too little memory";
  Random random(6);
  const Layout dense(Dtype::float16, {2, 300});
  const Mirrored sent(dense.size_bytes(), random, false);
  for (const Dtype dtype : {Dtype::float32, Dtype::float64}) {
    const int64_t row_bytes = 300 * bits(dtype) / 8;
    const View to(large.bytes, Layout::in_bytes(dtype, {2, 300}, {far, bits(dtype) / 8}));
    const rig::Spans rows = {large.bytes.first(row_bytes), large.bytes.subspan(far, row_bytes)};
    rig::run([&](cuda::Stream stream) { cuda::copy(View(sent.bytes, dense), to, stream); },
             {sent.bytes}, rows);
    std::vector<std::byte> expected(2 * row_bytes);
    copy(View(sent.expected, dense), View(expected, Layout(dtype, {2, 300})));
    EXPECT_TRUE(std::ranges::equal(rig::read(rows[0]), std::span(expected).first(row_bytes)));
    EXPECT_TRUE(std::ranges::equal(rig::read(rows[1]), std::span(expected).last(row_bytes)));
  }
}

/// Every code of a narrow type. For a wide one, ties and their neighbours at every place, with
/// exponents near the ends of each narrower type's range.
std::vector<std::byte> telling_codes(int width, Random& random) {
  std::vector<std::uint64_t> codes(width <= 16 ? 1 << width : 0);
  std::iota(codes.begin(), codes.end(), 0);
  // A code takes another path if a NaN or an infinity is among those of its thread.
  for (int copy = 0; width == 8 && copy < 4; ++copy) {
    std::vector<std::uint64_t> mixed = codes;
    random.shuffle(mixed);
    codes.insert(codes.end(), mixed.begin(), mixed.end());
  }
  const int fraction_bits = width == 32 ? 23 : 52;
  const int64_t bias = width == 32 ? 127 : 1023;
  while (width > 16 && codes.size() < 20000) {
    const auto power =
        random.pick<int64_t>({-bias, -149, -133, -126, -24, -16, -8, 8, 15, 127, bias});
    const int64_t field =
        std::clamp<int64_t>(bias + power + random.between(-3, 3), 0, 2 * bias + 1);
    const int64_t place = random.between(0, fraction_bits);
    const int64_t digits =
        random.one_in(3) ? -random.between(0, 3) : random.between(0, INT64_MAX / 2);
    const auto fraction = (static_cast<std::uint64_t>(digits) << place) + random.between(-1, 1);
    codes.push_back(static_cast<std::uint64_t>(random.between(0, 1)) << (width - 1) |
                    field << fraction_bits | (fraction & ((int64_t{1} << fraction_bits) - 1)));
  }
  std::vector<std::byte> bytes(codes.size() * width / 8);
  for (std::size_t i = 0; i < codes.size(); ++i) {
    std::memcpy(&bytes[i * width / 8], &codes[i], width / 8);
  }
  return bytes;
}

TEST_F(OnDevice, CastsGiveTheBitsOfTheHost) {
  Random random(5);
  for (const Dtype from : float_dtypes) {
    const std::vector<std::byte> codes = telling_codes(bits(from), random);
    const Shape shape = {std::ssize(codes) * 8 / bits(from)};
    for (const Dtype to : float_dtypes) {
      if (to != from) expect_copy({from, shape}, {to, shape}, random, Overflow::saturate, codes);
    }
    expect_copy({from, shape}, {Dtype::float8_e4m3fn, shape}, random, Overflow::nan, codes);
  }
}

}  // namespace
}  // namespace stridepack::support
