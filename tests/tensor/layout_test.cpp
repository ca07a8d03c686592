#include <gtest/gtest.h>

#include <memory>
#include <numeric>
#include <vector>

#include "model.hpp"
#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"

namespace stridepack::support {
namespace {

using Numbers = std::vector<std::int64_t>;

/// Of bits, so that offsets count elements.
Layout numbered(Shape shape) { return {Dtype::bit, std::move(shape)}; }

TEST(Layout, SlicesAsPythonDoes) {
  const auto slice = [](const Slice& range) { return bit_offsets(numbered({5}).slice(0, range)); };
  EXPECT_EQ(slice({}), (Numbers{0, 1, 2, 3, 4}));
  EXPECT_EQ(slice({1, 4, 2}), (Numbers{1, 3}));
  EXPECT_EQ(slice({-2}), (Numbers{3, 4}));
  EXPECT_EQ(slice({-100, 100, 3}), (Numbers{0, 3}));
  EXPECT_EQ(slice({.step = -2}), (Numbers{4, 2, 0}));
  EXPECT_EQ(slice({3, 0, -1}), (Numbers{3, 2, 1}));
  EXPECT_EQ(slice({100, -100, -3}), (Numbers{4, 1}));
  EXPECT_EQ(slice({{}, -1, -1}), Numbers{});
  EXPECT_EQ(slice({3, 3}), Numbers{});
  EXPECT_EQ(slice({INT64_MIN, INT64_MAX, INT64_MAX}), Numbers{0});
  EXPECT_EQ(slice({INT64_MAX, INT64_MIN, INT64_MIN}), Numbers{4});
  EXPECT_EQ(numbered({0}).slice(0, {.step = -1}).elements(), 0);
  EXPECT_REFUSED(slice({.step = 0}), invalid_argument, "step");
}

TEST(Layout, SelectsPermutesAndBroadcasts) {
  const Layout cube = numbered({2, 3, 4});
  EXPECT_EQ(bit_offsets(cube.select(-1, -1)), (Numbers{3, 7, 11, 15, 19, 23}));
  EXPECT_EQ(bit_offsets(cube.permute({2, 0, -2}).select(2, 1)),
            (Numbers{4, 16, 5, 17, 6, 18, 7, 19}));
  EXPECT_EQ(cube.transpose().strides_bits(), (Shape{1, 4, 12}));
  EXPECT_EQ(bit_offsets(numbered({2}).new_axis(-1).broadcast({2, 2, 2})),
            (Numbers{0, 0, 1, 1, 0, 0, 1, 1}));
  EXPECT_EQ(bit_offsets(cube.region({1, 1, 1}, {1, 2, 3}).region({0, 1, 1}, {1, 1, 2})),
            (Numbers{22, 23}));
  EXPECT_EQ(cube.region({2, 3, 4}, {0, 0, 0}).elements(), 0);
  EXPECT_TRUE(cube.contiguous());
  EXPECT_TRUE(cube.transpose().contiguous(Order::fortran));
  EXPECT_FALSE(cube.slice(2, {1}).contiguous());

  EXPECT_REFUSED(cube.select(1, 3), out_of_bounds, "index 3");
  EXPECT_REFUSED(cube.select(3, 0), invalid_argument, "no axis 3");
  EXPECT_REFUSED(cube.permute({0, 1, 1}), invalid_argument, "[0, 1, 1]");
  EXPECT_REFUSED(cube.permute({0, 1}), invalid_argument, "3 axes");
  EXPECT_REFUSED(cube.broadcast({3, 4}), invalid_argument, "broadcast");
  EXPECT_REFUSED(cube.broadcast({2, 3, 5}), invalid_argument, "broadcast");
  EXPECT_REFUSED(cube.region({1, 0, 0}, {2, 1, 1}), out_of_bounds, "leaves");
  EXPECT_REFUSED(cube.region({1, 0}, {1, 1}), invalid_argument, "rank");
}

TEST(Layout, ReinterpretsItsLastAxis) {
  const Layout words(Dtype::uint32, {2, 3});
  EXPECT_EQ(words.reinterpret(Dtype::int4).shape(), (Shape{2, 24}));
  EXPECT_EQ(words.transpose().reinterpret(Dtype::float32).strides_bits(), (Shape{32, 96}));
  EXPECT_EQ(bit_offsets(words.slice(1, {1}).reinterpret(Dtype::float64)), (Numbers{32, 128}));
  EXPECT_REFUSED(words.reinterpret(Dtype::float64), invalid_argument, "whole number");
  EXPECT_REFUSED(words.transpose().reinterpret(Dtype::uint8), invalid_argument, "not contiguous");
  EXPECT_REFUSED(Layout(Dtype::int16, {}).reinterpret(Dtype::int8), invalid_argument, "no axis");
  EXPECT_REFUSED(numbered({9}).slice(0, {1}).reinterpret(Dtype::uint8), invalid_argument,
                 "whole bytes");
}

TEST(Layout, RefusesWhatDoesNotFit) {
  EXPECT_EQ(Layout(Dtype::int8, Shape(max_rank, 1)).elements(), 1);
  EXPECT_REFUSED(Layout(Dtype::int8, Shape(max_rank + 1, 1)), limit, "65");
  EXPECT_REFUSED(Layout(Dtype::int8, {2, -1}), invalid_argument, "negative");
  EXPECT_REFUSED(Layout(Dtype::int8, {1 << 30, 1 << 30}), overflow, "2^63");
  EXPECT_REFUSED(numbered({1}).broadcast({INT64_MAX, INT64_MAX, INT64_MAX}), overflow, "2^63");
  EXPECT_REFUSED(Layout::in_bits(Dtype::bit, {2, 2}, {INT64_MAX / 2, INT64_MIN / 2}), overflow,
                 "2^63");
  EXPECT_REFUSED(Layout::in_bits(Dtype::bit, {2}, {INT64_MIN}), overflow, "2^63");
  EXPECT_REFUSED(Layout::in_elements(Dtype::int8, {2}, {1, 1}), invalid_argument, "strides");
  EXPECT_EQ(Layout(Dtype::float64, {INT64_MAX, 0, INT64_MAX}).size_bytes(), 0);
  EXPECT_EQ(Layout(Dtype::int4, {3}).size_bytes(), 2);
}

TEST(Layout, ItsDatatypePacksInLogicalOrder) {
  Random random(3);
  for (int trial = 0; trial < 300; ++trial) {
    const Dtype dtype = random.pick({Dtype::float8_e5m2, Dtype::bfloat16, Dtype::complex128});
    const Layout layout = random_layout(dtype, random_shape(300, random), true, random);
    const std::vector<std::byte> memory = random.bytes(layout.high_byte());
    std::vector<std::byte> expected;
    for (const std::int64_t bit : bit_offsets(layout)) {
      expected.insert(expected.end(), &memory[bit / 8], &memory[bit / 8] + bits(dtype) / 8);
    }
    std::vector<std::byte> packed(expected.size());
    pack(layout.datatype(), View(memory, layout).memory(), packed);
    ASSERT_EQ(packed, expected) << describe(layout);
  }
  Format swapped = Dtype::int16;
  swapped.swapped = true;
  EXPECT_REFUSED(Layout(swapped, {2}).datatype(), invalid_argument, "byte order");
  EXPECT_REFUSED(numbered({8}).datatype(), invalid_argument, "packed bit");
}

TEST(View, ChecksItsMemory) {
  std::vector<std::int16_t> memory(6);
  EXPECT_EQ(View::of(memory, {2, 3}).dtype(), Dtype::int16);
  EXPECT_FALSE(View::of(memory, {6}).read_only());
  EXPECT_TRUE(View::of(std::as_const(memory), {6}).slice(0, {1}).read_only());
  EXPECT_REFUSED(View::of(std::as_const(memory), {6}).writable_memory(), invalid_argument,
                 "read-only");
  EXPECT_REFUSED(View::of(memory, {7}), out_of_bounds, "12 bytes");
  EXPECT_REFUSED(View(memory, Layout::in_elements(Dtype::int16, {2}, {-1})), out_of_bounds, "-2");
  EXPECT_REFUSED(View(memory, Layout::in_elements(Dtype::bit, {2}, {1}, 95)), out_of_bounds, "13");
  EXPECT_EQ(View(Memory(memory, 2), Layout::in_elements(Dtype::int16, {2}, {-1})).memory().size(),
            4);
  std::vector<long double> wide(1);
  EXPECT_REFUSED(View::of(wide, {1}), invalid_argument, "long_double is no dtype");
}

TEST(View, TakesAContainerWithAnOwnerOrAnOrigin) {
  auto memory = std::make_shared<std::vector<std::int16_t>>(6);
  const Layout backwards = Layout::in_elements(Dtype::int16, {2}, {-1});
  EXPECT_FALSE(View({*memory, 2}, backwards).read_only());
  EXPECT_TRUE(View({std::as_const(*memory), 2}, backwards).read_only());

  const View part = View(*memory, Layout(Dtype::int16, {6}), {}, memory).slice(0, {1});
  EXPECT_FALSE(part.read_only());
  EXPECT_EQ(part.owner(), memory);
}

TEST(Dtype, NamesParseBack) {
  for (int i = 0; i < dtype_count; ++i) {
    EXPECT_EQ(parse_dtype(name(static_cast<Dtype>(i))), static_cast<Dtype>(i));
  }
  EXPECT_EQ(parse_dtype(" BF16\r\n"), Dtype::bfloat16);
  EXPECT_EQ(parse_dtype("f16"), Dtype::float16);
  EXPECT_EQ(parse_dtype("F8_E4M3"), Dtype::float8_e4m3fn);
  EXPECT_EQ(parse_dtype("I8"), Dtype::int8);
  EXPECT_REFUSED(parse_dtype("i8"), invalid_argument,
                 "means int64, while others count bits and mean int8");
  EXPECT_EQ(dtype_of(Basic::float32), Dtype::float32);
  EXPECT_EQ(dtype_of(Basic::byte), std::nullopt);
  EXPECT_REFUSED(parse_dtype("flaot32"), invalid_argument, "did you mean float32?");
  EXPECT_EQ(parse_dtype("Half"), Dtype::float16);
  EXPECT_EQ(parse_dtype("np.double"), Dtype::float64);
  EXPECT_EQ(parse_dtype("numpy.uint8"), Dtype::uint8);
  EXPECT_EQ(parse_dtype("torch.bfloat16"), Dtype::bfloat16);
  for (const char* text : {"np.float", "np.i8", "torch.np.int8", "torch.", "float"}) {
    EXPECT_REFUSED(parse_dtype(text), invalid_argument, "is not a dtype");
  }
  for (const char* text : {"fp8", "FLOAT8", "torch.float8"}) {
    EXPECT_REFUSED(parse_dtype(text), invalid_argument, "choose from float8_e4m3fn, float8_e5m2,");
  }
  EXPECT_REFUSED(parse_dtype(""), invalid_argument, "choose from bool");
}

}  // namespace
}  // namespace stridepack::support
