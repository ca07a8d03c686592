// Long streams, far addresses, types at the limits, and threads.
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <barrier>
#include <deque>
#include <thread>
#include <vector>

#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "support/guarded_buffer.hpp"
#include "support/moves.hpp"
#include "support/oracle.hpp"
#include "support/random_type.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;
using Buffer = std::vector<std::byte>;

constexpr int64_t gib = int64_t{1} << 30;

/// Looks at both ends of a stream of over 4 GiB, and where 32-bit positions would wrap.
void expect_windows(const Datatype& type, int64_t count,
                    const std::function<int64_t(int64_t)>& offset) {
  const int64_t size = packed_size(type, count);
  ASSERT_GT(size, 4 * gib + 5000);
  for_each_instruction_set(type, [&](const Datatype& copy) {
    for (const int64_t position : {int64_t{0}, 2 * gib - 1001, 4 * gib - 1001, size - 2003}) {
      EXPECT_EQ(check_window(copy, count, {position, 2003, offset}), "");
    }
  });
}

TEST(LongStreams, OfShortBlocks) {
  expect_windows(vector(5 * gib, 1, 2, byte), 1, [](int64_t at) { return 2 * at; });
  expect_windows(resized(0, 4, contiguous(3, byte)), 2 * gib,
                 [](int64_t at) { return at / 3 * 4 + at % 3; });
  expect_windows(resized(0, -8, float64), gib, [](int64_t at) { return at / 8 * -8 + at % 8; });
}

TEST(LongStreams, OfRecords) {
  const Datatype record = structure({1, 1}, {16, 0}, {float64, int32});
  expect_windows(record, gib / 2,
                 [](int64_t at) { return at / 12 * 24 + (at % 12 < 8 ? 16 : -8) + at % 12; });
}

TEST(LongStreams, OfATranspose) {
  constexpr int64_t side = 40000;
  expect_windows(region(side, 1, side, side, float32), 1,
                 [](int64_t at) { return (at / 4 % side * side + at / 4 / side) * 4 + at % 4; });
}

TEST(LongStreams, OfRaggedLists) {
  const Datatype type = hindexed({2 * gib, 7, 2 * gib + 5, gib}, {9 * gib, 0, 100, -2 * gib}, byte);
  expect_windows(type, 1, [](int64_t at) {
    if (at < 2 * gib) return 9 * gib + at;
    if (at < 2 * gib + 7) return at - 2 * gib;
    return at < 4 * gib + 12 ? 100 + at - (2 * gib + 7) : -2 * gib + at - (4 * gib + 12);
  });
}

TEST(LongStreams, RunToTheirEndWithoutSeeking) {
  Random random(1);
  const Buffer block = random.bytes(65521);
  Packer packer(resized(0, 0, contiguous(std::ssize(block), byte)), 66000, block);
  Buffer fragment(100000);
  int64_t total = 0;
  while (!packer.done()) {
    const auto length = static_cast<int64_t>(packer.pack(fragment));
    for (const int64_t i : {int64_t{0}, length / 2, length - 1}) {
      ASSERT_EQ(fragment[i], block[(total + i) % block.size()]) << total + i;
    }
    total += length;
  }
  EXPECT_EQ(total, int64_t{66000} * 65521);
}

TEST(LongStreams, CountPast32Bits) {
  const Datatype type = contiguous(3 * gib, structure({1, 1}, {0, 4}, {int8, int16}));
  EXPECT_TRUE((counts(type, 17 * gib) == Counts{1, 2 * (17 * gib / 3) + 1, false, false}));
  EXPECT_TRUE((counts(type, 18 * gib) == Counts{2, 12 * gib, true, true}));
}

// Every block ends or starts at a guard page, so a kernel that reads from one block towards the
// next faults.
TEST(AbsoluteAddresses, InSeparateAllocations) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  std::deque<GuardedBuffer> allocations;
  for (int i = 0; i < 48; ++i) allocations.emplace_back(page);
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const int64_t common_length = random.one_in(2) ? random.magnitude(100) : 0;
    const bool evenly_spaced = random.one_in(3);
    std::vector<std::span<std::byte>> blocks;
    for (int64_t i = random.magnitude(48) - 1; i >= 0; --i) {
      const int64_t length = common_length != 0 ? common_length : random.magnitude(100);
      const bool at_end = evenly_spaced ? seed % 2 == 0 : random.one_in(2);
      blocks.push_back(allocations[i].bytes(length, at_end ? Flush::end : Flush::start));
      random.fill(blocks.back());
    }
    if (!evenly_spaced) random.shuffle(blocks);
    Integers lengths;
    Integers addresses;
    for (const auto block : blocks) {
      lengths.push_back(std::ssize(block));
      addresses.push_back(reinterpret_cast<int64_t>(block.data()));
    }

    const Datatype type = hindexed(lengths, addresses, byte);
    const Oracle oracle(type, 1);
    for_each_instruction_set(type, [&](const Datatype& copy) {
      Buffer packed(oracle.size());
      pack(copy, unchecked(nullptr), packed);
      EXPECT_EQ(packed, oracle.pack(nullptr)) << "seed " << seed;
      random.fill(packed);
      unpack(copy, packed, unchecked(nullptr));
      EXPECT_EQ(oracle.pack(nullptr), packed) << "seed " << seed;
    });
  }
}

TEST(Limits, TheDeepestTypeMoves) {
  Datatype type = int16;
  for (int depth = 0; depth < max_depth; ++depth) {
    type = depth % 256 == 255 ? vector(2, 1, 2, type)
                              : structure({1 + depth % 3, 1}, {0, 4 + depth % 5}, {byte, type});
  }
  Random random(1);
  EXPECT_EQ(check_moves(type, 2, random), "");
}

TEST(SharedParts, MoveWhereverTheyAreUsed) {
  Random random(1);
  for (Datatype type : {vector(100, 1, 2, int8), indexed({1, 9, 2}, {30, 0, 14}, int32),
                        region(9, 1, 11, 10, float32)}) {
    for (int level = 0; level < 7; ++level) {
      const int64_t end = type.true_ub();
      type = structure({1, 1, 1 + level % 2}, {0, end + 1, end + 4 + level}, {type, int16, type});
    }
    EXPECT_EQ(check_moves(type, 2, random), "");
  }
}

// Expanding either type would take hours, so ending at all shows that the work is bounded.
TEST(Limits, ATypeThatDoublesRegularlyIsCompiled) {
  Datatype type = byte;
  for (int level = 0; level < 40; ++level) {
    type = structure({1, 1}, {0, type.extent() + level % 3}, {type, type});
  }
  EXPECT_EQ(type.size(), int64_t{1} << 40);
  EXPECT_LT(explain(type).size(), 100);
}

TEST(Limits, ATypeThatDoublesIrregularlyIsCompiledOrRefused) {
  const Buffer memory = {std::byte{1}, std::byte{2}, std::byte{3}};
  Datatype type = byte;
  for (int level = 0; level < 40; ++level) {
    type = structure({1, 1, 1}, {0, 1 + level % 2, 0}, {type, byte, type});
  }
  std::array<std::byte, 7> start{};
  const Refusal thrown = refusal([&] { Packer(type, 1, memory).pack(start); });
  if (thrown.code) {
    EXPECT_TRUE(thrown.is(ErrorCode::limit, "16777216")) << thrown.message;
    EXPECT_EQ(start, decltype(start){});
  } else {
    const auto [a, b, c] = std::array{memory[0], memory[1], memory[2]};
    EXPECT_EQ(start, (std::array{a, b, a, c, a, b, a}));
  }
}

TEST(Threads, RaceToUseATypeFirst) {
  constexpr int thread_count = 6;
  std::vector<Datatype> types;
  Random generator(1);
  std::ranges::generate_n(std::back_inserter(types), 300,
                          [&] { return random_type(generator, {.disjoint_items = 3}); });
  std::barrier start(thread_count);
  const auto race = [&](int thread) {
    Random random(thread);
    const int64_t count = 1 + thread % 3;
    for (const Datatype& type : types) {
      const Oracle oracle(type, count);
      Buffer memory = random.bytes(oracle.high() - oracle.low());
      const Buffer message = random.bytes(oracle.size());
      Buffer packed(oracle.size());
      start.arrive_and_wait();
      unpack(type, count, message, {memory, -oracle.low()});
      pack(type, count, {memory, -oracle.low()}, packed);
      EXPECT_TRUE(counts(type, oracle.size() / 2) == oracle.counts(oracle.size() / 2));
      EXPECT_EQ(oracle.pack(address(memory.data(), -oracle.low())), message);
      EXPECT_EQ(packed, message);
    }
  };
  std::array<std::jthread, thread_count> threads;
  for (int thread = 0; thread < thread_count; ++thread)
    threads[thread] = std::jthread(race, thread);
}

TEST(Threads, SplitLargeJobs) {
  Random random(1);
  Integers lengths;
  Integers starts;
  for (int64_t start = 0; start < 800000; start += 12) {
    lengths.push_back(random.between(1, 11));
    starts.push_back(start);
  }
  const Datatype record = structure({3, 1}, {8, 0}, {float64, int16});
  EXPECT_EQ(check_moves(region(701, 1, 803, 709, float64), 1, random, {.threads = 2}), "");
  EXPECT_EQ(check_moves(record, 170003, random, {.threads = 3}), "");
  EXPECT_EQ(check_moves(indexed(lengths, starts, complex128), 1, random, {.threads = 16}), "");
  EXPECT_EQ(check_moves(record, 3, random, {.threads = 4}), "");
}

}  // namespace
}  // namespace stridepack::support
