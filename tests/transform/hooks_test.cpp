// Checksums, hooks and segments.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "stridepack/stridepack.hpp"
#include "support/elements.hpp"
#include "support/errors.hpp"
#include "support/oracle.hpp"
#include "support/random_type.hpp"
#include "support/trials.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;
using Buffer = std::vector<std::byte>;
using Runs = std::vector<Run>;

std::uint32_t checksum_of(const Datatype& type, int64_t count, const ConstMemory& memory) {
  Buffer packed(packed_size(type, count));
  Packer packer(type, count, memory, {.checksum = Checksum::crc32c});
  packer.pack(packed);
  return packer.checksum();
}

TEST(Checksums, GiveThePublishedValues) {
  constexpr std::string_view digits = "123456789";
  EXPECT_EQ(crc32c(std::as_bytes(std::span(digits))), 0xe3069283);
  EXPECT_EQ(checksum_of(char_, 9, digits), 0xe3069283);
  EXPECT_EQ(checksum_of(vector(9, 1, -2, char_), 1, {std::string_view("9.8.7.6.5.4.3.2.1"), 16}),
            0xe3069283);
  EXPECT_EQ(checksum_of(char_, 0, digits), 0U);
  EXPECT_EQ(checksum_of(contiguous(0, int32), 5, digits), 0U);
}

TEST(Checksums, CoverEveryRepeatOfASourceThatOverlapsItself) {
  const std::array<char, 1> letter = {'a'};
  EXPECT_EQ(checksum_of(vector(70000, 1, 0, char_), 1, letter),
            crc32c(Buffer(70000, std::byte{'a'})));
}

TEST(Checksums, JoinAHundredThousandSingleBytes) {
  Random random(1);
  const Buffer message = random.bytes(100000);
  std::vector<int64_t> positions(message.size());
  for (std::size_t i = 0; i < positions.size(); ++i) positions[i] = static_cast<int64_t>(i);
  random.shuffle(positions);
  Buffer memory(message.size());
  Unpacker unpacker(int64, 12500, memory,
                    {.checksum = Checksum::crc32c, .reduction = Reduction::sum});
  for (const int64_t position : positions) {
    unpacker.seek(position);
    unpacker.unpack(std::span(message).subspan(position, 1));
  }
  EXPECT_EQ(unpacker.checksum(), crc32c(message));
  EXPECT_TRUE(memory == message);
}

// Each layout takes its own way once it is too large for the cache.
TEST(Checksums, CoverMessagesBeyondTheCache) {
  constexpr int64_t rows = 1601;
  constexpr int64_t columns = 2003;
  const Buffer stream = Random(5).bytes(8 * rows * columns);
  const std::uint32_t expected = crc32c(stream);
  for (const auto& [pitch, transposed] :
       {std::pair(columns, false), {columns + 5, false}, {columns + 5, true}}) {
    const Datatype type = transposed ? hvector(columns, 1, 8, vector(rows, 1, pitch, float64))
                                     : vector(rows, columns, pitch, float64);
    Buffer memory(8 * rows * pitch);
    for (int64_t i = 0; i < rows * columns; ++i) {
      const int64_t at =
          transposed ? i % rows * pitch + i / rows : i / columns * pitch + i % columns;
      std::memcpy(&memory[8 * at], &stream[8 * i], 8);
    }
    for (const int threads : {1, 3}) {
      const Options options{.checksum = Checksum::crc32c, .threads = threads};
      Buffer packed(stream.size());
      Buffer unpacked(memory.size());
      Packer packer(type, 1, memory, options);
      Unpacker unpacker(type, 1, unpacked, options);
      for (const auto& [first, bytes] : {std::pair(0UL, 13UL), {13, stream.size() - 13}}) {
        packer.pack(std::span(packed).subspan(first, bytes));
        unpacker.unpack(std::span(stream).subspan(first, bytes));
      }
      EXPECT_TRUE(packed == stream && unpacked == memory) << pitch << ' ' << transposed;
      EXPECT_EQ(packer.checksum(), expected);
      EXPECT_EQ(unpacker.checksum(), expected);
    }
  }
}

TEST(StageOptions, ThatCannotWorkAreRefused) {
  std::array<int, 4> memory = {1, 2, 3, 4};
  std::array<int, 4> packed = {};
  const Options crc = {.checksum = Checksum::crc32c};
  const Options sum = {.reduction = Reduction::sum};
  EXPECT_REFUSED(pack(int32, 4, memory, packed, crc), invalid_argument, "");
  EXPECT_REFUSED(unpack(int32, 4, packed, memory, crc), invalid_argument, "");
  EXPECT_REFUSED(pack(int32, 4, memory, packed, sum), invalid_argument, "");
  EXPECT_REFUSED(Packer(int32, 4, memory, sum), invalid_argument, "");
  EXPECT_REFUSED(Packer(int32, 4, memory, {.checksum_hook = [](ByteSpan) {}}).seek(4),
                 invalid_argument, "");
  std::array<iovec, 1> batch{};
  for (const Options& options : {crc, sum, {.encoding = Encoding::swapped}}) {
    EXPECT_REFUSED(Unpacker(int32, 4, memory, options).segments(batch), invalid_argument, "");
  }
  EXPECT_REFUSED(Packer(int32, 4, memory).segments(batch, -1), invalid_argument, "");
  EXPECT_EQ(memory, (std::array{1, 2, 3, 4}));
  EXPECT_EQ(packed, (std::array{0, 0, 0, 0}));
}

TEST(StageOptions, LeaveTheUsualChecksInPlace) {
  std::array<int, 4> memory = {};
  std::array<int, 4> packed = {};
  for (const Options& options : {Options{.encoding = Encoding::external32},
                                 {.reduction = Reduction::sum},
                                 {.checksum_hook = [](ByteSpan) {}}}) {
    EXPECT_REFUSED(unpack(int32, 4, std::span(packed).first(3), memory, options), out_of_bounds,
                   "");
    EXPECT_REFUSED(unpack(int32, 4, packed, std::span(memory).first(3), options), out_of_bounds,
                   "");
    EXPECT_REFUSED(unpack(vector(2, 2, 1, int32), packed, memory, options), overlap, "");
    EXPECT_REFUSED(unpack(int32, 4, memory, memory, options), overlap, "");
    EXPECT_REFUSED(Unpacker(int32, 4, memory, options).unpack(memory), overlap, "");
    EXPECT_REFUSED(unpack(int32, -1, packed, memory, options), invalid_argument, "");
  }
  EXPECT_REFUSED(
      Packer(long_, 2, std::as_bytes(std::span(memory)), {.encoding = Encoding::external32})
          .seek(9),
      out_of_bounds, "");
}

TEST(Restart, ForgetsSplitElementsAndTheChecksum) {
  const std::array<std::uint8_t, 4> first = {9, 9, 9, 9};
  const std::array<std::uint8_t, 4> second = {1, 2, 3, 4};
  std::array<std::uint32_t, 1> memory = {};
  const Options options{.checksum = Checksum::crc32c, .encoding = Encoding::external32};
  Unpacker fresh(uint32, 1, memory, options);
  fresh.unpack(second);

  memory = {};
  Unpacker reused(uint32, 1, memory, options);
  reused.unpack(std::span(first).first(2));
  reused.restart();
  reused.seek(2);
  reused.unpack(std::span(second).last(2));
  EXPECT_EQ(memory[0], 0U);
  reused.seek(0);
  reused.unpack(std::span(second).first(2));
  EXPECT_EQ(memory[0], 0x01020304U);
  EXPECT_EQ(reused.checksum(), fresh.checksum());
}

TEST(Restart, IsNeededToDecodeAByteAgain) {
  std::array<std::uint32_t, 1> memory = {};
  const std::array<std::uint8_t, 2> half = {1, 2};
  Unpacker unpacker(uint32, 1, memory, {.encoding = Encoding::swapped});
  unpacker.unpack(half);
  unpacker.seek(0);
  EXPECT_REFUSED(unpacker.unpack(half), invalid_argument, "restart");
}

TEST(Hooks, ThatThrowLeaveOnlyARepeatableMoveUsable) {
  const std::array<int, 4> message = {1, 2, 3, 4};
  std::array<int, 8> memory = {};
  bool broken = false;
  const CopyHook hook = [&](void* to, const void* from, std::size_t bytes) {
    if (broken) throw std::domain_error("the device is gone");
    std::memcpy(to, from, bytes);
  };
  const auto interrupted = [&](Options options) {
    options.copy_hook = hook;
    Unpacker unpacker(vector(4, 1, 2, int32), 1, memory, options);
    unpacker.unpack(std::as_bytes(std::span(message)).first(6));
    broken = true;
    EXPECT_THROW(unpacker.unpack(std::as_bytes(std::span(message)).subspan(6)), std::domain_error);
    broken = false;
    return unpacker;
  };
  const ByteSpan rest = std::as_bytes(std::span(message)).subspan(6);

  for (const Encoding encoding : {Encoding::native, Encoding::swapped}) {
    memory = {};
    Unpacker unpacker = interrupted({.encoding = encoding});
    EXPECT_EQ(unpacker.position(), 6);
    unpacker.unpack(rest);
    const int unit = encoding == Encoding::native ? 1 : 1 << 24;
    EXPECT_EQ(memory, (std::array{unit, 0, 2 * unit, 0, 3 * unit, 0, 4 * unit, 0}));
  }
  EXPECT_REFUSED(interrupted({.reduction = Reduction::sum}).unpack(rest), invalid_argument, "");
  EXPECT_REFUSED(interrupted({.checksum = Checksum::crc32c}).unpack(rest), invalid_argument, "");
}

TEST(Hooks, ThatThrowLeaveNothingOfTheFragmentInASplitElement) {
  const std::array<std::uint8_t, 12> message = {0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 3};
  const std::array<std::uint8_t, 10> damaged = {9, 9, 9, 9, 9, 9, 9, 9, 9, 9};
  std::array<int, 3> memory = {};
  int copies = 0;
  const CopyHook hook = [&](void* to, const void* from, std::size_t bytes) {
    if (++copies == 2) throw std::domain_error("the device is busy");
    std::memcpy(to, from, bytes);
  };
  Unpacker unpacker(int32, 3, memory, {.encoding = Encoding::external32, .copy_hook = hook});
  unpacker.unpack(std::span(message).first(2));
  // It completes the first element before it fails.
  EXPECT_THROW(unpacker.unpack(damaged), std::domain_error);
  unpacker.unpack(std::span(message).subspan(2, 1));
  unpacker.unpack(std::span(message).subspan(3));
  EXPECT_EQ(memory, (std::array{1, 2, 3}));
}

/// No memory lies at the origin that these tests use.
void* const nowhere = reinterpret_cast<void*>(std::uintptr_t{1} << 46);

Run run_at(int64_t position, const void* start, std::size_t bytes) {
  return {position, reinterpret_cast<std::intptr_t>(start) - (std::intptr_t{1} << 46),
          static_cast<int64_t>(bytes)};
}

Runs runs_within(const Oracle& oracle, int64_t begin, int64_t end) {
  Runs runs;
  for (const Run& run : oracle.runs()) {
    const int64_t first = std::max(begin, run.position);
    const int64_t last = std::min(end, run.position + run.length);
    if (first < last) runs.push_back({first, run.offset + first - run.position, last - first});
  }
  return runs;
}

TEST(CopyHooks, AreGivenTheRunsInStreamOrder) {
  for (int seed = 0; seed < 2000; ++seed) {
    Random random(seed);
    const Datatype type = random_type(random);
    const int64_t count = random.magnitude(20);
    const Oracle oracle(type, count);
    Buffer packed(oracle.size());
    Runs runs;
    const auto note = [&](void* to, const void* from, std::size_t bytes) {
      runs.push_back(run_at(static_cast<std::byte*>(to) - packed.data(), from, bytes));
    };
    Packer packer(type, count, unchecked(nowhere), {.copy_hook = note});
    const int64_t begin = random.one_in(2) ? 0 : random.between(0, oracle.size());
    const int64_t end = random.one_in(2) ? oracle.size() : random.between(begin, oracle.size());
    packer.seek(begin);
    packer.pack(std::span(packed).subspan(begin, end - begin));
    ASSERT_TRUE(runs == runs_within(oracle, begin, end))
        << begin << " to " << end << " of " << describe(type, count);
  }
}

TEST(Segments, AreTheRunsOfAnyRange) {
  for (int seed = 0; seed < 2000; ++seed) {
    Random random(seed);
    const Datatype type = random_type(random);
    const int64_t count = random.magnitude(20);
    const Oracle oracle(type, count);
    Packer packer(type, count, unchecked(nowhere));
    for (int i = 0; i < 8; ++i) {
      if (random.one_in(2)) packer.seek(random.between(0, oracle.size()));
      const int64_t begin = packer.position();
      const int64_t most = random.one_in(2) ? INT64_MAX : random.magnitude(oracle.size() + 2) - 1;
      std::vector<iovec> batch(random.magnitude(200) - 1);
      Runs expected = runs_within(oracle, begin, begin + std::min(most, oracle.size()));
      expected.resize(std::min(expected.size(), batch.size()));

      Runs runs;
      int64_t position = begin;
      for (const auto& [start, bytes] : packer.segments(batch, most)) {
        runs.push_back(run_at(position, start, bytes));
        position += runs.back().length;
      }
      ASSERT_TRUE(runs == expected && packer.position() == position)
          << batch.size() << " runs or " << most << " bytes from " << begin << " of "
          << describe(type, count);
    }
  }
}

TEST(Segments, TakeNoLongerThanTheirBatch) {
  constexpr int64_t huge = int64_t{1} << 40;
  std::array<iovec, 2> batch{};
  Unpacker strided(vector(huge, 1, 2, int32), 1, unchecked(nowhere));
  strided.seek(2 * huge + 1);
  ASSERT_EQ(strided.segments(batch).size(), 2U);
  EXPECT_EQ(run_at(0, batch[0].iov_base, batch[0].iov_len).offset, 4 * huge + 1);
  EXPECT_EQ(strided.position(), 2 * huge + 8);

  Packer dense(structure({1, 1}, {0, 4}, {int32, float32}), huge, unchecked(nowhere));
  ASSERT_EQ(dense.segments(batch).size(), 1U);
  EXPECT_EQ(batch[0].iov_len, std::size_t{8} * huge);
  EXPECT_TRUE(dense.done() && dense.segments(batch).empty());
}

}  // namespace
}  // namespace stridepack::support
