// Copies that are large enough for threads, prefetching and stores that bypass the cache.
#include <gtest/gtest.h>

#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "support/guarded_buffer.hpp"
#include "support/random.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;

/// How many of the values differ from `expected(i)`.
template <class T, class Expected>
int64_t count_wrong(const std::vector<T>& values, const Expected& expected) {
  int64_t wrong = 0;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    wrong += values[i] == static_cast<T>(expected(i)) ? 0 : 1;
  }
  return wrong;
}

TEST(ViewCopy, LargeCopiesOnThreadsAndPastTheCache) {
  constexpr int64_t rows = 2053;
  constexpr int64_t columns = 2111;
  std::vector<double> source(rows * columns);
  std::iota(source.begin(), source.end(), 0);
  const View from = View::of(source, {rows, columns});
  const auto check = [&]<class T>(T /*type*/, Order order, int64_t step) {
    std::vector<T> memory(rows * (columns + 1), -1);
    const View padded = View::of(memory, {rows, columns + 1}, order);
    const Slice all{.step = step};
    copy(from.slice(1, {1, {}}).slice(0, all), padded.slice(1, {1, -1}).slice(0, all),
         {.threads = 3});
    int64_t wrong = 0;
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j <= columns; ++j) {
        const T expected = j == 0 || j == columns ? -1 : static_cast<T>(i * columns + j);
        wrong +=
            memory[order == Order::c ? i * (columns + 1) + j : j * rows + i] == expected ? 0 : 1;
      }
    }
    EXPECT_EQ(wrong, 0);
  };
  check(0.0, Order::c, 1);
  check(0.0, Order::fortran, -1);
  check(0.0F, Order::c, -1);
  check(0.0F, Order::fortran, 1);
  check(int64_t{0}, Order::fortran, 1);
}

TEST(ViewCopy, LargeTransposesOfNarrowElements) {
  // Rows of 96 channels are streamed as one, and the start is in the middle of a cache line.
  constexpr int64_t batch = 13;
  constexpr int64_t channels = 96;
  constexpr int64_t pixels = 10'240;
  std::vector<std::uint16_t> source(batch * channels * pixels);
  Random(4).fill(std::as_writable_bytes(std::span(source)));
  std::vector<std::uint16_t> memory(source.size() + 3);
  const std::span result = std::span(memory).subspan(3);
  const View planes = View::of(source, {batch, channels, pixels});
  copy(planes.permute({0, 2, 1}), View::of(result, {batch, pixels, channels}));
  int64_t wrong = 0;
  for (int64_t i = 0; i < std::ssize(result); ++i) {
    const int64_t image = i / (pixels * channels);
    wrong += result[i] == source[(image * channels + i % channels) * pixels + i / channels % pixels]
                 ? 0
                 : 1;
  }
  EXPECT_EQ(wrong, 0);

  std::vector<std::uint16_t> back(source.size());
  copy(View::of(result, {batch, pixels, channels}).permute({0, 2, 1}),
       View::of(back, planes.shape()), {.threads = 2});
  EXPECT_TRUE(back == source);
}

TEST(ViewCopy, LargeTransposesOfWideBlocksAndOfManyAxes) {
  std::vector<std::int32_t> source(int64_t{3} << 20);
  std::iota(source.begin(), source.end(), 0);
  std::vector<std::int32_t> result(source.size());
  // Each copy leaves a side dense, and reverses the first three axes and one of their directions.
  for (const Shape& shape : {Shape{96, 2, 256, 64}, Shape{256, 3, 256, 16}, Shape{512, 1, 256, 24},
                             Shape{128, 96, 256, 1}}) {
    const auto source_of = [&](int64_t i) {
      const int64_t block = i / shape[3];
      const int64_t a = block % shape[0];
      const int64_t b = block / shape[0] % shape[1];
      const int64_t c = shape[2] - 1 - block / shape[0] / shape[1];
      return ((a * shape[1] + b) * shape[2] + c) * shape[3] + i % shape[3];
    };
    const View turned = View::of(source, shape).permute({2, 1, 0, 3}).slice(0, {.step = -1});
    const View dense = View::of(result, turned.shape());
    copy(turned, dense, {.threads = shape[1] == 3 ? 3 : 1});
    EXPECT_EQ(count_wrong(result, source_of), 0);

    // With a gap after each plane, the other side is the packed stream.
    std::vector<std::int32_t> back(source.size() / shape[2] * (shape[2] + 1), -1);
    const View padded = View::of(back, {shape[0], shape[1], shape[2] + 1, shape[3]});
    copy(dense, padded.slice(2, {0, -1}).permute({2, 1, 0, 3}).slice(0, {.step = -1}));
    const int64_t plane = shape[2] * shape[3];
    const auto value_at = [&, pitch = plane + shape[3]](int64_t i) {
      return i % pitch < plane ? i / pitch * plane + i % pitch : -1;
    };
    EXPECT_EQ(count_wrong(back, value_at), 0);
  }
}

TEST(ViewCopy, FillsRowsOfEachLengthAndAlignment) {
  const std::string usual = instruction_set();
  Random random(0);
  for (const std::string& set : instruction_sets()) {
    use_instruction_set(set);
    for (int trial = 0; trial < 200; ++trial) {
      const Dtype dtype = random.pick({Dtype::uint8, Dtype::int16, Dtype::int32, Dtype::int64});
      const int64_t width = bits(dtype) / 8;
      const int64_t length = trial % 20 == 0 ? 17'000 : random.between(1, 200 / width);
      const int64_t start = random.between(0, 63);
      const int64_t pitch = length * width + 3;
      std::vector<std::byte> values(2 * width);
      random.fill(std::span(values).first(width));
      std::vector<std::byte> memory(start + 2 * pitch, std::byte{0x5a});
      std::vector<std::byte> expected = memory;
      for (int64_t i = 0; i < length * width; ++i) {
        expected[start + i] = values[i % width];
        expected[start + pitch + i] = std::byte{0};
      }
      copy(View(values, Layout(dtype, {2, 1})).broadcast({2, length}),
           View(memory, Layout::in_bytes(dtype, {2, length}, {pitch, width}, start)));
      EXPECT_TRUE(memory == expected) << set << ", trial " << trial;
    }
  }
  use_instruction_set(usual);
}

TEST(ViewCopy, ReachesPastFourGibibytes) {
  constexpr int64_t far = (int64_t{1} << 32) + 3;
  const GuardedBuffer buffer(2 * far + 8);
  const std::span memory = buffer.bytes(2 * far + 8, Flush::end);
  const std::vector<float> values = {1, 2, 3, 4, 5, 6};
  for (const Dtype dtype : {Dtype::uint4, Dtype::float32}) {
    const View spread(memory, Layout::in_bits(dtype, {3, 2}, {8 * far, bits(dtype)}));
    copy(View::of(values, {3, 2}), spread);
    std::vector<float> back(4);
    gather(spread, 0, {2, 0}, View::of(back, {2, 2}));
    EXPECT_EQ(back, (std::vector<float>{5, 6, 1, 2}));
  }
}

TEST(ViewCopy, LargeSelectionsOnThreads) {
  constexpr int64_t rows = 1009;
  constexpr int64_t columns = 2111;
  constexpr CopyOptions threads{.threads = 3};
  std::vector<float> source(rows * columns);
  std::iota(source.begin(), source.end(), 0);
  std::vector<double> result(source.size());
  const View from = View::of(source, {rows, columns});
  const View to = View::of(result, {rows, columns});
  Random random(5);

  for (const int axis : {0, 1}) {
    std::vector<int64_t> indices(from.shape()[axis]);
    std::iota(indices.begin(), indices.end(), 0);
    random.shuffle(indices);
    const auto listed = [&](int64_t i) {
      return axis == 0 ? indices[i / columns] * columns + i % columns
                       : i - i % columns + indices[i % columns];
    };
    gather(from, axis, indices, to, threads);
    EXPECT_EQ(count_wrong(result, listed), 0);
    scatter(to, axis, indices, to, threads);
    EXPECT_EQ(count_wrong(result, [](int64_t i) { return i; }), 0);
  }

  // Stretches of all, none, long runs and single elements.
  const auto chosen = [](int64_t i) { return i >> (i >> 15) % 20 & 1; };
  std::vector<std::uint8_t> flags(source.size());
  for (int64_t i = 0; i < std::ssize(flags); ++i) flags[i] = static_cast<std::uint8_t>(chosen(i));
  result.assign(result.size(), -1);
  copy_where(from, View(flags, Layout(Dtype::bool_, to.shape())), to, threads);
  EXPECT_EQ(count_wrong(result, [&](int64_t i) { return chosen(i) != 0 ? i : -1; }), 0);
}

TEST(ViewCopy, ThreadsOfOneCopyShareTheBytesOfPackedElements) {
  constexpr int64_t rows = 1009;
  constexpr int64_t columns = 1021;
  std::vector<std::int32_t> source(rows * columns);
  for (int64_t i = 0; i < std::ssize(source); ++i) source[i] = static_cast<std::int32_t>(i % 13);
  std::vector<std::uint8_t> packed((source.size() + 1) / 2, 0xff);
  const View from = View::of(source, {rows, columns}).transpose();
  const View to(packed, Layout::in_elements(Dtype::uint4, {columns, rows}, {rows, 1}, 1));
  copy(from, to, {.threads = 3});
  const auto nibble = [](int64_t i) { return i < 0 ? 15 : (i % rows * columns + i / rows) % 13; };
  EXPECT_EQ(count_wrong(packed, [&](int64_t i) { return nibble(2 * i - 1) | nibble(2 * i) << 4; }),
            0);

  source[1000 * columns + 1020] = 16;
  EXPECT_REFUSED(copy(from, to, {.threads = 3}), value, "16 at index [1020, 1000]");
}

TEST(ViewCopy, LargeOverlapsGiveTheOldValues) {
  constexpr int64_t side = 1100;
  std::vector<std::int32_t> memory(side * side);
  const View all = View::of(memory, {side, side});
  const auto check = [&](const View& from, const View& to, const auto& expected) {
    std::iota(memory.begin(), memory.end(), 0);
    copy(from, to, {.threads = 3});
    EXPECT_EQ(count_wrong(memory, expected), 0);
  };
  const View left = all.slice(1, {0, -1});
  const View right = all.slice(1, {1, {}});
  check(left, right, [](int64_t i) { return i % side == 0 ? i : i - 1; });
  check(right, left, [](int64_t i) { return i % side == side - 1 ? i : i + 1; });
  check(all.transpose(), all, [](int64_t i) { return i % side * side + i / side; });
  check(all.select(1, 7).broadcast(all.shape()), all,
        [](int64_t i) { return i % side * side + 7; });
}

}  // namespace
}  // namespace stridepack::support
