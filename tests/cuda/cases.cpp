// Moves against the oracle. The same cases run on the simulated grid and on a GPU.
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "cuda/rig.hpp"
#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "support/oracle.hpp"
#include "support/random_type.hpp"
#include "support/trials.hpp"

namespace stridepack::support {
namespace {

using rig::OnDevice;
using std::int64_t;

/// Random bytes on the device, with a copy on the host of what they should be.
struct Mirrored {
  /// Without `scatters`, `bytes` is aligned. With it, it has any alignment, and often a guard.
  Mirrored(int64_t size, Random& random, bool scatters) {
    const Flush flush = scatters && random.one_in(4) ? Flush::end : Flush::start;
    const int64_t margin = scatters && random.one_in(2) ? random.magnitude(31) : 0;
    buffer = rig::allocate(margin + size + margin, flush);
    all = random.bytes(margin + size + margin);
    rig::write(buffer.bytes.data(), all);
    bytes = buffer.bytes.subspan(margin, size);
    expected = std::span(all).subspan(margin, size);
  }

  [[nodiscard]] bool as_expected() const { return rig::read(buffer.bytes) == all; }

  rig::Buffer buffer;
  std::vector<std::byte> all;
  std::span<std::byte> bytes;
  std::span<std::byte> expected;
};

rig::Spans runs_in(const Oracle& oracle, const std::byte* origin, Fragment part) {
  rig::Spans spans;
  for (const auto& [position, offset, length] : oracle.runs()) {
    const int64_t begin = std::max(position, part.position);
    const int64_t end = std::min(position + length, part.position + part.length);
    if (begin < end) spans.emplace_back(address(origin, offset + begin - position), end - begin);
  }
  return spans;
}

void expect_fragment(const Datatype& type, int64_t count, const Oracle& oracle, Fragment part,
                     Random& random, bool scatters) {
  SCOPED_TRACE(testing::Message() << part.length << " bytes from " << part.position);
  const bool whole = part.length == oracle.size();
  Mirrored layout(oracle.high() - oracle.low(), random, scatters);
  Mirrored packed(part.length, random, scatters);
  const Memory memory(layout.bytes, -oracle.low());
  std::byte* const mirror = address(layout.expected.data(), -oracle.low());
  const rig::Spans runs = runs_in(oracle, address(layout.bytes.data(), -oracle.low()), part);

  const auto unpack = [&](cuda::Stream stream) {
    EXPECT_EQ(whole
                  ? cuda::unpack(type, count, packed.bytes, memory, stream)
                  : cuda::unpack_fragment(type, count, part.position, packed.bytes, memory, stream),
              part.length);
  };
  const std::vector<std::byte> incoming(packed.expected.begin(), packed.expected.end());
  rig::run(
      [&](cuda::Stream stream) {
        EXPECT_EQ(
            whole ? cuda::pack(type, count, memory, packed.bytes, stream)
                  : cuda::pack_fragment(type, count, memory, part.position, packed.bytes, stream),
            part.length);
      },
      runs, {packed.bytes});
  std::memcpy(packed.expected.data(), oracle.pack(mirror).data() + part.position, part.length);
  EXPECT_TRUE(packed.as_expected()) << "wrong bytes were packed";

  if (oracle.overlaps()) {
    EXPECT_REFUSED(unpack(nullptr), overlap, "overlaps itself");
  } else {
    rig::write(packed.bytes.data(), incoming);
    rig::run(unpack, {packed.bytes}, runs);
    oracle.unpack(incoming, mirror, part.position);
  }
  EXPECT_TRUE(layout.as_expected()) << "wrong bytes were unpacked";
}

/// All of the stream and a part of it, aligned and not.
void expect_moves(const Datatype& type, int64_t count, Random& random) {
  const Oracle oracle(type, count);
  if (oracle.size() == 0) return;
  SCOPED_TRACE(describe(type, count));
  const int64_t position = random.between(0, oracle.size() - 1);
  const Fragment part{position, random.between(1, oracle.size() - position)};
  const bool scatters = random.one_in(2);
  expect_fragment(type, count, oracle, {0, oracle.size()}, random, scatters);
  expect_fragment(type, count, oracle, part, random, !scatters);
}

template <class Case>
void for_seeds(int seeds, const Case& run_case) {
  for (int seed = 0; seed < seeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    run_case(random);
  }
}

Datatype word_type(int64_t bytes) {
  return bytes == 1 ? int8 : bytes == 2 ? int16 : bytes == 4 ? int32 : bytes == 8 ? int64 : int128;
}

TEST_F(OnDevice, RandomTypesMoveLikeTheOracle) {
  for_seeds(1200, [](Random& random) {
    const int64_t count = random.magnitude(6);
    const Datatype type = random_type(random, {.disjoint_items = random.one_in(2) ? count : 0});
    expect_moves(type, count, random);
  });
}

TEST_F(OnDevice, LongArraysOfRandomTypesMoveLikeTheOracle) {
  for_seeds(200, [](Random& random) {
    const Datatype type = random_type(
        random,
        {.basics = {Basic::int128, Basic::int64}, .max_elements = 24, .max_offset_bytes = 600});
    expect_moves(type, random.magnitude(200), random);
  });
}

// One misplaced number among many must narrow the word.
TEST_F(OnDevice, ListsOfEveryAlignmentMoveLikeTheOracle) {
  for_seeds(300, [](Random& random) {
    const int64_t word = random.pick({1, 2, 4, 8, 16});
    const int64_t blocks = 2 + random.magnitude(300);
    const int64_t flawed = random.between(0, 3 * blocks);
    const int64_t longest = random.pick({1, 4, 40});
    Integers lengths;
    Integers offsets;
    for (int64_t i = 0, end = 0; i < blocks; ++i) {
      const int64_t length = word * random.magnitude(longest) + (i == flawed ? word / 2 : 0);
      end += word * random.between(0, 3);
      lengths.push_back(length);
      offsets.push_back(end + (i + blocks == flawed ? word / 4 : 0));
      end += (length / word + 1) * word;
    }
    const Datatype list = hindexed(lengths, offsets, byte);
    const Datatype pair = structure({1, 1}, {0, list.extent() + word * 5}, {list, word_type(word)});
    expect_moves(random.one_in(2) ? list : pair, random.between(1, 2), random);
  });
}

TEST_F(OnDevice, RaggedLoopsMoveLikeTheOracle) {
  for_seeds(60, [](Random& random) {
    Integers lengths;
    Integers offsets;
    for (int64_t i = random.between(2, 80), end = 0; i > 0; --i) {
      lengths.push_back(random.one_in(9) ? 100 : random.between(4, 9));
      offsets.push_back(end += 101 + random.between(0, 3));
    }
    const Datatype item = resized(0, random.pick({48, 52, 64}), indexed({2, 4}, {0, 6}, int32));
    expect_moves(indexed(lengths, offsets, item), 1, random);
  });
}

TEST_F(OnDevice, StridesMoveLikeTheOracle) {
  for_seeds(300, [](Random& random) {
    const int64_t word = random.pick({1, 2, 4, 8, 16});
    Datatype type = contiguous(random.magnitude(40), word_type(word));
    for (int64_t levels = random.between(0, 4); levels > 0; --levels) {
      const int64_t stride = type.true_extent() + word * random.between(0, 3);
      type = hvector(random.magnitude(7), 1, random.one_in(4) ? -stride : stride, type);
    }
    expect_moves(type, random.magnitude(3), random);
  });
}

TEST_F(OnDevice, TransposesMoveLikeTheOracle) {
  for_seeds(100, [](Random& random) {
    const int64_t bytes = random.pick({1, 2, 4, 8, 16});
    const int64_t grain = random.pick({1, 4});
    int64_t rows = grain * random.magnitude(140 / grain);
    int64_t columns = grain * random.between(300 / rows + 1, 9000 / rows / grain + 1);
    if (random.one_in(2)) std::swap(rows, columns);
    const int64_t pitch = columns + grain * random.between(0, 2);
    const Datatype column = resized(0, bytes, vector(rows, 1, pitch, word_type(bytes)));
    const Datatype matrix = resized(0, rows * pitch * bytes, contiguous(columns, column));
    expect_moves(matrix, random.one_in(4) ? 2 : 1, random);
  });
}

TEST_F(OnDevice, EveryShortRangeMovesAtEverySkew) {
  Random random(1);
  for (const Datatype& type : {vector(3, 2, 3, int128), indexed({1, 3, 2}, {7, 0, 4}, int128)}) {
    const Oracle oracle(type, 1);
    for (int64_t position = 0; position <= 17; ++position) {
      for (int64_t length = 1; position + length <= oracle.size(); length += 3) {
        expect_fragment(type, 1, oracle, {position, length}, random, false);
      }
    }
  }
}

TEST_F(OnDevice, PositionsHoldPast32Bits) {
  Random random(2);
  for (const Datatype& item :
       {vector(7, 3, 5, byte), indexed({5, 1, 9, 30}, {50, 0, 3, 15}, int128)}) {
    // Every item lies in the same place.
    const Datatype type = resized(0, 0, item);
    const Oracle oracle(item, 1);
    const Mirrored layout(oracle.high(), random, false);
    const std::vector<std::byte> one = oracle.pack(layout.expected.data());
    for (const int shift : {31, 32, 36, 50}) {
      const int64_t position = (int64_t{1} << shift) - 2001;
      Mirrored packed(5000, random, false);
      rig::run(
          [&](cuda::Stream stream) {
            cuda::pack_fragment(type, int64_t{1} << 50, layout.bytes, position, packed.bytes,
                                stream);
          },
          {layout.bytes}, {packed.bytes});
      for (int64_t i = 0; i < 5000; ++i) packed.expected[i] = one[(position + i) % oracle.size()];
      EXPECT_TRUE(packed.as_expected()) << "2^" << shift;
    }
  }
}

TEST_F(OnDevice, OffsetsHoldPast32Bits) {
  constexpr int64_t far = (int64_t{1} << 32) + 48;
  const rig::Buffer large = rig::allocate(far + 4096);
  if (!large.owner) GTEST_SKIP() << "the GPU has too little memory";
  Random random(3);
  for (const Datatype& type :
       {hvector(2, 100, far, int64), hvector(2, 33, -far, byte), hvector(2, 9, far / 2, int32),
        hvector(2, 33, far, int16), hvector(2, 33, far, int64),
        hindexed({3, 70, 9}, {far, 0, far / 2}, int32),
        contiguous(300, resized(0, 4, hvector(2, 1, far, int32)))}) {
    SCOPED_TRACE(describe(type, 1));
    const Oracle oracle(type, 1);
    const Memory memory(large.bytes, -oracle.low());
    const rig::Spans runs = runs_in(oracle, large.bytes.data() - oracle.low(), {0, oracle.size()});
    const Mirrored sent(oracle.size(), random, false);
    rig::run([&](cuda::Stream stream) { cuda::unpack(type, 1, sent.bytes, memory, stream); },
             {sent.bytes}, runs);
    for (int64_t position = 0; const auto run : runs) {
      ASSERT_TRUE(std::ranges::equal(rig::read(run), sent.expected.subspan(position, run.size())));
      position += std::ssize(run);
    }
    const Mirrored back(oracle.size(), random, false);
    rig::run([&](cuda::Stream stream) { cuda::pack(type, 1, memory, back.bytes, stream); }, runs,
             {back.bytes});
    EXPECT_TRUE(rig::read(back.bytes) == sent.all);
  }
}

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

TEST_F(OnDevice, ViewsAreCastOnTheWay) {
  for_seeds(150, [](Random& random) {
    const Shape shape = random_shape(random, 3000);
    const Layout from = random_layout(random.pick<Dtype>(float_dtypes), shape, random, true);
    expect_copy(from, random_layout(random.pick<Dtype>(float_dtypes), shape, random, false),
                random);
  });
}

TEST_F(OnDevice, CastsHoldPast32Bits) {
  constexpr int64_t far = (int64_t{1} << 32) + 48;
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
