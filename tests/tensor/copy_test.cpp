#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <thread>
#include <vector>

#include "model.hpp"
#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "support/guarded_buffer.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;

enum class Operation : std::uint8_t { copy, gather, scatter, masked };

/// A pair whose cast refuses no value, or one dtype twice.
std::pair<Dtype, Dtype> random_dtypes(Random& random) {
  using enum Dtype;
  if (random.one_in(2)) {
    const auto any = static_cast<Dtype>(random.between(0, dtype_count - 1));
    const Dtype same = random.one_in(3) ? random.pick({bit, int4, float6_e2m3fn}) : any;
    return {same, same};
  }
  if (random.one_in(4)) {
    return random.pick<std::pair<Dtype, Dtype>>({{bit, uint4},
                                                 {bit, bool_},
                                                 {bool_, bit},
                                                 {int4, int64},
                                                 {uint8, float32},
                                                 {int16, float4_e2m1fn},
                                                 {float4_e2m1fn, float16},
                                                 {int16, float6_e3m2fn},
                                                 {float6_e2m3fn, float32},
                                                 {float6_e3m2fn, float6_e2m3fn},
                                                 {float6_e2m3fn, float4_e2m1fn},
                                                 {float32, float8_e4m3fnuz},
                                                 {float8_e8m0fnu, bfloat16},
                                                 {complex128, complex64},
                                                 {complex32, complex128},
                                                 {float32, complex64}});
  }
  const std::initializer_list<Dtype> floats = {float8_e4m3fn, float8_e5m2, float16, bfloat16,
                                               tfloat32,      float32,     float64};
  return {random.pick(floats), random.pick(floats)};
}

/// The casts have tests of their own. Here each layout must give the bits that a plain row gives.
std::vector<Element> cast_in_a_row(const std::vector<Element>& values, Format from, Format to) {
  from.padded = to.padded = true;
  const int64_t count = std::ssize(values);
  const View source = View::allocate(from, {count});
  const View result = View::allocate(to, {count});
  const int64_t from_bytes = source.layout().format().storage_bits() / 8;
  const int64_t to_bytes = result.layout().format().storage_bits() / 8;
  for (int64_t i = 0; i < count; ++i) {
    std::copy_n(values[i].data(), from_bytes, source.origin() + i * from_bytes);
  }
  copy(source, result);
  std::vector<Element> cast(count);
  for (int64_t i = 0; i < count; ++i) {
    std::copy_n(result.origin() + i * to_bytes, to_bytes, cast[i].data());
  }
  return cast;
}

/// The offsets of a layout with one axis replaced by listed positions.
std::vector<int64_t> listed_offsets(const Layout& layout, int axis,
                                    const std::vector<int64_t>& indices) {
  const std::vector<int64_t> all = bit_offsets(layout);
  const int64_t length = layout.shape()[axis];
  int64_t inner = 1;
  for (int i = axis + 1; i < layout.rank(); ++i) inner *= layout.shape()[i];
  std::vector<int64_t> listed;
  for (auto outer = all.begin(); outer != all.end(); outer += length * inner) {
    for (const int64_t index : indices) {
      const auto first = outer + (index + length) % length * inner;
      listed.insert(listed.end(), first, first + inner);
    }
  }
  return listed;
}

/// All views lie in one arena, against a guard page, and sometimes on top of each other.
void try_random_copy(Operation operation, int64_t max_elements, Random& random) {
  const auto [from_dtype, to_dtype] = random_dtypes(random);
  const Format from_format = random_format(from_dtype, random);
  const Format to_format =
      from_dtype == to_dtype && !random.one_in(4) ? from_format : random_format(to_dtype, random);
  const bool listed = operation == Operation::gather || operation == Operation::scatter;
  Shape shape = random_shape(max_elements, random);
  if (listed && shape.empty()) shape = {1};

  Shape whole = shape;
  const int axis = listed ? static_cast<int>(random.between(0, std::ssize(shape) - 1)) : 0;
  std::vector<int64_t> indices;
  if (listed) {
    whole[axis] = operation == Operation::gather ? random.magnitude(shape[axis] + 2)
                                                 : shape[axis] + random.between(0, 2);
    indices.resize(std::max(whole[axis], shape[axis]));
    std::iota(indices.begin(), indices.end(), 0);
    random.shuffle(indices);
    indices.resize(shape[axis]);
    for (int64_t& index : indices) index = index % whole[axis] - whole[axis] * random.between(0, 1);
  }

  Layout from =
      random_layout(from_format, operation == Operation::gather ? whole : shape, true, random);
  Layout to =
      random_layout(to_format, operation == Operation::scatter ? whole : shape, false, random);
  const bool overlaps = random.one_in(4);
  if (overlaps && !listed && from_format.storage_bits() == to_format.storage_bits() &&
      random.one_in(2)) {
    from = shifted(to.reinterpret(from_format), to_format.storage_bits() * random.between(0, 2));
  }
  if (!overlaps && random.one_in(2)) {
    to = shifted(to, 8 * from.high_byte());
  } else if (!overlaps) {
    from = shifted(from, 8 * to.high_byte());
  }
  Layout mask = random_layout(random_format(random.pick({Dtype::bool_, Dtype::bit}), random),
                              operation == Operation::masked ? shape : Shape{0}, true, random);
  if (!overlaps) {
    mask = shifted(mask, 8 * std::max(from.high_byte(), to.high_byte()));
  } else if (operation == Operation::masked &&
             mask.format().storage_bits() == to_format.storage_bits()) {
    mask = to.reinterpret(mask.format());
  }
  SCOPED_TRACE(fmt::format("{} to {}, axis {}, mask {}", describe(from), describe(to), axis,
                           describe(mask)));

  const int64_t size = std::max({from.high_byte(), to.high_byte(), mask.high_byte()});
  const GuardedBuffer buffer(size);
  const std::span arena = buffer.bytes(size, random.pick({Flush::start, Flush::end}));
  random.fill(arena);
  const std::vector<int64_t> flags = bit_offsets(mask);
  const int64_t run = random.magnitude(2 * max_elements);
  for (int64_t i = 0; i < std::ssize(flags); ++i) {
    if (i / run % 3 == 2 && mask.dtype() == Dtype::bit) continue;
    Element flag{};
    if (i / run % 3 == 2 ? random.one_in(2) : i / run % 3 == 1) {
      flag[0] = static_cast<std::byte>(mask.dtype() == Dtype::bit ? 1 : random.between(1, 255));
    }
    write_value(arena, flags[i], mask.format(), flag);
  }

  const auto reads =
      operation == Operation::gather ? listed_offsets(from, axis, indices) : bit_offsets(from);
  const auto writes =
      operation == Operation::scatter ? listed_offsets(to, axis, indices) : bit_offsets(to);
  std::vector<Element> values;
  values.reserve(reads.size());
  for (const int64_t bit : reads) values.push_back(read_value(arena, bit, from_format));
  if (from_dtype != to_dtype) values = cast_in_a_row(values, from_dtype, to_dtype);
  std::vector<std::byte> expected(arena.begin(), arena.end());
  for (std::size_t i = 0; i < writes.size(); ++i) {
    if (!flags.empty() && read_value(arena, flags[i], mask.format()) == Element{}) continue;
    if (from_format == to_format && from_format.padded) {
      expected[writes[i] / 8] = arena[reads[i] / 8];
    } else {
      write_value(expected, writes[i], to_format, values[i]);
    }
  }

  const View source(std::span<const std::byte>(arena), from);
  const View destination(arena, to);
  const int given_axis = random.one_in(2) ? axis : axis - to.rank();
  if (operation == Operation::copy) copy(source, destination);
  if (operation == Operation::gather) gather(source, given_axis, indices, destination);
  if (operation == Operation::scatter) scatter(source, given_axis, indices, destination);
  if (operation == Operation::masked) copy_where(source, View(arena, mask), destination);
  ASSERT_EQ(std::ranges::mismatch(arena, expected).in1 - arena.begin(), size);
}

void try_random_copies(Operation operation, int trials) {
  const std::string usual = instruction_set();
  const std::vector<std::string> sets = instruction_sets();
  for (int seed = 0; seed < trials && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed * 4 + static_cast<int>(operation));
    use_instruction_set(sets[seed % sets.size()]);
    try_random_copy(operation, seed % 16 == 0 ? 100'000 : 1000, random);
  }
  use_instruction_set(usual);
}

TEST(RandomViews, Copy) { try_random_copies(Operation::copy, 2400); }
TEST(RandomViews, Gather) { try_random_copies(Operation::gather, 800); }
TEST(RandomViews, Scatter) { try_random_copies(Operation::scatter, 800); }
TEST(RandomViews, Masked) { try_random_copies(Operation::masked, 800); }

TEST(ViewCopy, RefusesExactlyTheDestinationsThatOverlapThemselves) {
  Random random(1);
  std::vector<std::byte> memory(4096);
  int refused = 0;
  constexpr int trials = 4000;
  for (int trial = 0; trial < trials; ++trial) {
    const Dtype dtype = random.pick({Dtype::bit, Dtype::int4, Dtype::uint8, Dtype::int16});
    Shape shape(random.between(1, 4));
    Shape strides;
    for (int64_t& length : shape) {
      length = random.between(1, 4);
      strides.push_back(random.between(-40, 40) * (bits(dtype) < 8 ? 1 : 8));
    }
    const Layout layout = Layout::in_bits(dtype, shape, strides, 8 * 2048);
    std::set<int64_t> taken;
    for (const int64_t first : bit_offsets(layout)) {
      for (int bit = 0; bit < bits(dtype); ++bit) taken.insert(first + bit);
    }
    const bool overlaps = std::ssize(taken) != layout.elements() * bits(dtype);
    const std::vector<std::byte> zeros(2);
    const View source = View(zeros, Layout(dtype, {})).broadcast(shape);
    const Refusal thrown = refusal([&] { copy(source, View(memory, layout)); });
    ASSERT_EQ(thrown.is(ErrorCode::overlap), overlaps) << describe(layout);
    refused += overlaps ? 1 : 0;
  }
  EXPECT_GT(refused, trials / 10);
  EXPECT_LT(refused, trials * 9 / 10);
}

TEST(ViewCopy, RefusesBadArgumentsAndWritesNothing) {
  const std::vector<float> source(6, 1);
  std::vector<float> memory(6, 2);
  const View from = View::of(source, {2, 3});
  const View to = View::of(memory, {2, 3});
  const View device(memory, to.layout(), {Device::Kind::cuda, 1});
  EXPECT_REFUSED(copy(from, to.transpose()), mismatch, "[2, 3], but the destination has [3, 2]");
  EXPECT_REFUSED(copy(to, from), invalid_argument, "read-only");
  EXPECT_REFUSED(copy(from, to.select(0, 0).broadcast({2, 3})), overlap, "[0, 4] bytes");
  EXPECT_REFUSED(copy(device, to), invalid_argument, "the source is on cuda:1");
  EXPECT_REFUSED(copy(from, device), invalid_argument, "the destination is on cuda:1");
  EXPECT_REFUSED(device.memory(), invalid_argument, "cuda:1");
  EXPECT_REFUSED(copy(from, to, {.threads = 0}), invalid_argument, "threads");
  EXPECT_REFUSED(copy(View::allocate(Dtype::complex64, {2, 3}), to), invalid_argument, "complex64");
  EXPECT_REFUSED(gather(from, 1, {0, 1, 3}, to), out_of_bounds, "index 3 lies outside axis 1");
  EXPECT_REFUSED(gather(from, 1, {0, 1}, to), mismatch, "give [2, 2]");
  EXPECT_REFUSED(gather(from, 2, {0, 1}, to), invalid_argument, "no axis 2");
  EXPECT_REFUSED(scatter(from, 1, {2, 0, -1}, to), overlap, "index 2 is listed twice");
  EXPECT_REFUSED(scatter(from.select(0, 0), 0, {7, 0, 7}, View::allocate(Dtype::float32, {1000})),
                 overlap, "index 7 is listed twice");
  EXPECT_REFUSED(scatter(from.slice(0, {0, 0}), 1, {2, 0, -1}, to.slice(0, {0, 0})), overlap,
                 "index 2 is listed twice");
  EXPECT_REFUSED(copy_where(from, from, to), invalid_argument, "not of bool or bit");
  EXPECT_REFUSED(copy_where(from, View::allocate(Dtype::bit, {3}), to), mismatch, "the mask");
  EXPECT_REFUSED(pack(from, std::span(memory).first(5)), out_of_bounds, "20 bytes");
  EXPECT_EQ(memory, std::vector<float>(6, 2));
}

TEST(ViewCopy, IgnoresAStrideThatIsNeverTaken) {
  const std::vector<std::uint8_t> row = {1, 2};
  for (const int64_t stride : {INT64_MIN, INT64_MAX - 7}) {
    const Layout layout = Layout::in_bits(Dtype::uint8, {1, 2}, {stride, 8});
    std::vector<std::uint8_t> rows(4);
    gather(View(row, layout), 0, {0, -1}, View::of(rows, {2, 2}));
    EXPECT_EQ(rows, (std::vector<std::uint8_t>{1, 2, 1, 2}));
    scatter(View(row, layout).slice(1, {.step = -1}), 0, {0}, View(rows, layout));
    EXPECT_EQ(rows, (std::vector<std::uint8_t>{2, 1, 1, 2}));
  }
}

template <class Range>
constexpr bool kept_by_packer = requires { Packer(byte, 1, std::declval<Range>()); } ||
                                requires { Packer(byte, 1, {std::declval<Range>(), 0}); };
template <class Range>
constexpr bool kept_by_view = requires(Layout layout) { View(std::declval<Range>(), layout); } ||
                              requires(Layout layout) { View({std::declval<Range>(), 0}, layout); };

static_assert(kept_by_packer<const std::vector<int>&> && kept_by_packer<std::span<int>>);
static_assert(kept_by_view<const std::vector<int>&> && kept_by_view<std::span<int>>);
static_assert(!kept_by_packer<std::vector<int>> && !kept_by_view<std::vector<int>>);
static_assert(!std::convertible_to<std::vector<bool>, Integers>);
static_assert(!std::convertible_to<bool, Integers::Value>);

TEST(ViewCopy, AValueErrorNamesTheIndex) {
  Random random(2);
  for (int trial = 0; trial < 150; ++trial) {
    const Shape shape = random_shape(40'000, random);
    const Layout layout = random_layout(Dtype::int16, shape, false, random);
    if (layout.elements() == 0) continue;
    std::vector<std::byte> source(layout.high_byte());
    Shape index;
    View element(source, layout);
    for (const int64_t length : shape) {
      index.push_back(random.between(0, length - 1));
      element = element.select(0, index.back());
    }
    const std::array<std::int16_t, 1> large = {300};
    copy(View::of(large, {}), element);

    const Layout to = random_layout(random.pick({Dtype::int8, Dtype::int4}), shape, false, random);
    std::vector<std::byte> memory(to.high_byte());
    const std::string words =
        fmt::format("300 at index [{}] does not fit {}", fmt::join(index, ", "), name(to.dtype()));
    EXPECT_REFUSED(copy(View(source, layout), View(memory, to)), value, words);

    std::vector<std::uint8_t> flags(layout.elements());
    for (std::uint8_t& flag : flags) flag = random.one_in(2) ? 1 : 0;
    const View mask(flags, Layout(Dtype::bool_, shape));
    std::uint8_t& flag = flags[mask.region(index, Shape(shape.size(), 1)).layout().low_byte()];
    flag = 1;
    EXPECT_REFUSED(copy_where(View(source, layout), mask, View(memory, to)), value, words);
    flag = 0;
    copy_where(View(source, layout), mask, View(memory, to));
  }
}

TEST(ViewCopy, PacksAndUnpacksInLogicalOrderWithACast) {
  std::vector<float> values = {0, 1, 2, 3, 4, -6};
  const View matrix = View::of(values, {2, 3});
  std::vector<std::uint8_t> packed(4, 0xee);
  EXPECT_EQ(pack(matrix.transpose(), packed, Dtype::int4), 3);
  EXPECT_EQ(packed, (std::vector<std::uint8_t>{0x30, 0x41, 0xa2, 0xee}));
  EXPECT_EQ(unpack(packed, matrix, Dtype::int4), 3);
  EXPECT_EQ(values, (std::vector<float>{0, 3, 1, 4, 2, -6}));
  EXPECT_EQ(pack(matrix.select(0, 0), packed, Dtype::uint4), 2);
  EXPECT_EQ(packed[1], 0x01);

  values[0] = 1000;
  pack(matrix.select(1, 0), packed, Dtype::float8_e4m3fn);
  EXPECT_EQ(packed[0], 0x7e);
  pack(matrix.select(1, 0), packed, Dtype::float8_e4m3fn, {.overflow = Overflow::nan});
  EXPECT_EQ(packed[0], 0x7f);
}

TEST(ViewCopy, TwoThreadsMayWriteViewsThatShareBytes) {
  for (const Dtype dtype : {Dtype::bit, Dtype::uint4}) {
    // Rows of 23 elements share their end bytes, and alternate elements share all of them.
    const View rows = View::allocate(dtype, {64, 23});
    const std::array<std::array<View, 2>, 2> pairs = {
        {{rows.slice(0, {0, {}, 2}), rows.slice(0, {1, {}, 2})},
         {rows.slice(1, {0, {}, 2}), rows.slice(1, {1, {}, 2})}}};
    for (const std::array<View, 2>& halves : pairs) {
      const auto toggle = [](const View& half) {
        std::vector<std::uint8_t> back(half.elements());
        for (int round = 0; round < 400; ++round) {
          const std::vector<std::uint8_t> values(back.size(), round % 2 == 0 ? 1 : 0);
          copy(View::of(values, half.shape()), half);
          copy(half, View::of(back, half.shape()));
          ASSERT_EQ(back, values);
        }
      };
      const std::jthread other(toggle, halves[0]);
      toggle(halves[1]);
    }
  }
}

}  // namespace
}  // namespace stridepack::support
