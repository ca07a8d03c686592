// Each family of kernels against the oracle, on every instruction set.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <iterator>
#include <ostream>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "kernels/families.hpp"
#include "stridepack/stridepack.hpp"
#include "support/guarded_buffer.hpp"
#include "support/moves.hpp"
#include "support/oracle.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;
using Buffer = std::vector<std::byte>;

struct Family {
  const char* name;
  Items (*make)(Random&);
  /// What some layouts of the family must be moved by, or else it tests the wrong code.
  std::vector<std::string> kernels;
  std::vector<std::string> avx512_kernels = {};
  /// Shuffles unpack only what has no gaps.
  bool unpacks_by_shuffles = false;

  friend std::ostream& operator<<(std::ostream& out, const Family& family) {
    return out << family.name;
  }
};

std::vector<Family> families() {
  return {
      {"ShortBlocks", short_blocks, {"copy", "strided", "shuffle"}, {"permute"}},
      {"LongBlocks", long_blocks, {"strided"}},
      {"Nests", nests, {"rows", "records", "shuffled rows"}, {"permute", "permuted rows"}},
      {"Transposes", transposes, {"transpose", "tiles"}},
      {"FewColumns", few_columns, {"transpose"}},
      {"Permutations", permutations, {"transpose", "tiles", "rows"}},
      {"Channels", channels, {"channels", "transpose"}},
      {"Reversals", reversals, {"shuffle"}, {"permute"}, true},
      {"Records", records, {"records", "shuffle"}, {"permute", "permuted list", "permuted rows"}},
      {"IndexLists", index_lists, {"list"}},
      {"RaggedLists", ragged_lists, {"ragged", "ragged by length"}, {"masked ragged"}},
      {"Masks", masks, {"ragged", "ragged by length"}, {"masked ragged"}},
  };
}

constexpr int layouts_per_family = 300;

using Kernels = testing::TestWithParam<Family>;

TEST_P(Kernels, MoveLikeTheOracle) {
  for (int seed = 0; seed < layouts_per_family; ++seed) {
    Random random(seed);
    const auto [type, count] = GetParam().make(random);
    ASSERT_EQ(check_moves(type, count, random), "") << "seed " << seed;
  }
}

TEST_P(Kernels, AreReached) {
  std::set<std::string> packing;
  std::set<std::string> unpacking;
  for (int seed = 0; seed < layouts_per_family; ++seed) {
    Random random(seed);
    const Items items = GetParam().make(random);
    for_each_instruction_set(items.type, [&](const Datatype& copy) {
      for (const ExplainedDescriptor& descriptor : explain(copy, items.count)) {
        packing.insert(descriptor.pack_kernel);
        unpacking.insert(descriptor.unpack_kernel);
      }
    });
  }
  std::vector<std::string> wanted = GetParam().kernels;
  if (instruction_sets().front() == "avx512") {
    std::ranges::copy(GetParam().avx512_kernels, std::back_inserter(wanted));
  }
  for (const std::string& kernel : wanted) {
    EXPECT_TRUE(packing.contains(kernel)) << kernel << " packs nothing";
    if (kernel.starts_with("shuffle") && !GetParam().unpacks_by_shuffles) continue;
    EXPECT_TRUE(unpacking.contains(kernel)) << kernel << " unpacks nothing";
  }
}

/// The first byte of some gaps within `memory`, which starts at the layout's true lower bound.
std::vector<volatile std::byte*> some_gaps(const Oracle& oracle, Buffer& memory, Random& random) {
  Buffer used(memory.size());
  oracle.unpack(Buffer(oracle.size(), std::byte{1}), address(used.data(), -oracle.low()));
  std::vector<volatile std::byte*> gaps;
  for (std::size_t i = 1; i < used.size(); ++i) {
    if (used[i] < used[i - 1]) gaps.push_back(&memory[i]);
  }
  random.shuffle(gaps);
  gaps.resize(std::min<std::size_t>(gaps.size(), 8));
  return gaps;
}

// A kernel that stored a gap's old value back would pass every comparison. Here it would undo the
// writes of the thread that owns the gap.
TEST_P(Kernels, LeaveGapsToAnotherThread) {
  for (int seed = 0; seed < 20; ++seed) {
    Random random(seed);
    const Items items = GetParam().make(random);
    const Oracle oracle(items.type, items.count);
    if (oracle.overlaps()) continue;
    Buffer memory(oracle.high() - oracle.low());
    const Buffer message = random.bytes(oracle.size());
    const std::vector<volatile std::byte*> gaps = some_gaps(oracle, memory, random);

    std::atomic<int> undone = 0;
    std::jthread owner([&](const std::stop_token& stop) {
      for (unsigned round = 0; !stop.stop_requested(); ++round) {
        for (volatile std::byte* gap : gaps) {
          if (*gap != static_cast<std::byte>(round)) ++undone;
          *gap = static_cast<std::byte>(round + 1);
        }
      }
    });
    for_each_instruction_set(items.type, [&](const Datatype& copy) {
      for (int64_t moved = 0; moved < 1 << 19; moved += 200 + oracle.size()) {
        unpack(copy, items.count, message, {memory, -oracle.low()});
      }
    });
    ASSERT_EQ(undone, 0) << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(, Kernels, testing::ValuesIn(families()),
                         [](const auto& test) { return test.param.name; });

TEST(Faces, OfLargeGridsMoveLikeTheOracle) {
  int reached = 0;
  for (int seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const auto [type, count] = faces(seed == 0 ? 24 << 20 : 1 << 20, random);
    ASSERT_EQ(check_moves(type, count, random), "") << "seed " << seed;
    reached += explain(type, count).front().unpack_kernel == "sparse" ? 1 : 0;
  }
  EXPECT_GT(reached, 20);
}

TEST(StridedBlocks, OfEveryWidth) {
  for (int64_t width = 1; width <= 300; ++width) {
    Random random(width);
    for (int round = 0; round < 3; ++round) {
      const auto [type, count] = strided_blocks_of(width, random);
      ASSERT_EQ(check_moves(type, count, random), "");
    }
  }
}

// Where vector loops give way to their tails.
TEST(StridedBlocks, OfEveryShortStrideAndCount) {
  Random random(1);
  for (int64_t width = 1; width <= 16; ++width) {
    for (int64_t stride = -34; stride <= 34; ++stride) {
      for (int64_t count = random.between(1, 20); count < 140; count += random.between(1, 50)) {
        ASSERT_EQ(check_moves(hvector(count, width, stride, byte), 1, random), "");
      }
    }
  }
}

// The same for the other half of a byte.
TEST(PackedElements, LeaveTheirNeighboursToAnotherThread) {
  constexpr int64_t bytes = 512;
  std::vector<std::uint8_t> memory(bytes);
  const View low_halves(memory, Layout::in_elements(Dtype::uint4, {bytes}, {2}, 0));
  std::atomic<int> rounds = 0;
  std::atomic<int> undone = 0;
  std::jthread owner([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++rounds) {
      for (std::uint8_t& shared : memory) {
        if (std::atomic_ref(shared).fetch_xor(0x10) >> 4 != rounds % 2) ++undone;
      }
    }
  });
  for (int copies = 0; copies < 2000 || rounds < 2000; ++copies) {
    const std::vector<std::uint8_t> values(bytes, static_cast<std::uint8_t>(copies % 2));
    copy(View::of(values, {bytes}), low_halves);
  }
  EXPECT_EQ(undone, 0);
}

// The bytes on either side of a long gap may be separate allocations.
TEST(LongGaps, AreNotRead) {
  constexpr int64_t units = 40;
  const int64_t page = sysconf(_SC_PAGESIZE);
  const GuardedBuffer buffer(2 * units * page);
  const std::span<std::byte> pages = buffer.bytes(2 * units * page, Flush::start);
  Random(1).fill(pages);
  for (int64_t i = 0; i < units; ++i) {
    ASSERT_EQ(mprotect(&pages[(2 * i + 1) * page], page, PROT_NONE), 0);
  }
  const Datatype comb = vector(5, 1, 2, byte);
  for (const int64_t sign : {1, -1}) {
    const Datatype type = hvector(units, 1, sign * 2 * page, comb);
    const int64_t origin = sign > 0 ? page - comb.extent() : (units - 1) * 2 * page;
    const Buffer expected = Oracle(type, 1).pack(&pages[origin]);
    for_each_instruction_set(type, [&](const Datatype& copy) {
      Buffer packed(expected.size());
      pack(copy, {pages, origin}, packed);
      EXPECT_EQ(packed, expected) << instruction_set();
    });
  }
}

// Ragged runs are sorted by length, and records are moved, in batches of about 256.
TEST(Batches, OfOneKindOfRunMayBeFull) {
  Random random(1);
  for (const Datatype& item : {byte, resized(0, 104, contiguous(12, int64))}) {
    Integers lengths;
    Integers starts;
    for (int64_t i = 0; i < (item.size() == 1 ? 600 : 100); ++i) {
      lengths.push_back(random.between(5, 8));
      starts.push_back(12 * i + random.between(0, 3));
    }
    EXPECT_EQ(check_moves(indexed(lengths, starts, item), 1, random), "");
  }
}

TEST(CopiesOfABody, AllHaveKernels) {
  const Datatype rows = hvector(9, 1, 1000, vector(9, 1, 9, int64));
  const Datatype type = structure({1, 1, 1}, {0, 10000, 20000}, {rows, int32, rows});
  std::multiset<std::string> kernels;
  for (const ExplainedDescriptor& descriptor : explain(type, 1)) {
    kernels.insert(descriptor.pack_kernel);
  }
  EXPECT_EQ(kernels.count("strided"), 2U);
}

// Rows of long blocks prefetch after a mebibyte, and the longest blocks may use memcpy.
TEST(NestedRows, OfLongBlocks) {
  Random random(1);
  for (const auto& [elements, rows] : {std::pair{9, 500}, {600, 3}}) {
    const Datatype row = vector(8, elements, elements + 1, long_double_complex);
    EXPECT_EQ(check_moves(resized(0, row.extent() + 77, row), rows, random), "");
  }
}

// Linux counts the first touch of a page for the thread that made it.
TEST(LargePacks, AreSharedAmongThreads) {
  const auto faults_of_other_threads = [] {
    rusage thread{};
    rusage process{};
    getrusage(RUSAGE_THREAD, &thread);
    getrusage(RUSAGE_SELF, &process);
    return process.ru_minflt - thread.ru_minflt;
  };
  const Datatype type = vector(1 << 16, 16, 17, int64);
  const Buffer source(type.extent());
  const GuardedBuffer untouched(type.size());
  const int64_t before = faults_of_other_threads();
  pack(type, source, untouched.bytes(type.size(), Flush::start), {.threads = 2});
  EXPECT_GT(faults_of_other_threads(), before);
}

// The base of a list may absorb a far displacement, but not the distance between two.
TEST(Lists, ThatSpanMoreThan32Bits) {
  constexpr int64_t far = int64_t{5} << 30;
  const GuardedBuffer sparse(2 * far);
  const Memory memory(sparse.bytes(2 * far, Flush::start), far);
  std::byte* const origin = memory.data() + far;
  for (int seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const Datatype item = random.pick(
        {byte, int16, float32, float64, complex128, structure({1, 1}, {8, 0}, {float64, int16})});
    const auto longest = random.pick<int64_t>({1, 1, 4, 64 / item.extent()});
    Integers lengths;
    Integers starts;
    for (int64_t i = random.magnitude(300); i >= 0; --i) {
      lengths.push_back(random.between(1, longest));
      starts.push_back(random.between(-2, 1) * (far / 2) + 80 * i + random.between(0, 16));
    }
    const Datatype type = hindexed(lengths, starts, item);
    const Oracle oracle(type, 1);
    for_each_instruction_set(type, [&](const Datatype& copy) {
      const Buffer message = random.bytes(oracle.size());
      unpack(copy, message, memory);
      EXPECT_EQ(oracle.pack(origin), message) << "seed " << seed;
      Buffer packed(message.size());
      pack(copy, memory, packed);
      EXPECT_EQ(packed, message) << "seed " << seed;
    });
  }
}

/// From this size on, stores bypass the cache on every processor.
constexpr int64_t streamed_bytes = 24 << 20;

/// One pack and one unpack on each instruction set, between odd addresses.
void expect_large_moves(const Datatype& type, int64_t count) {
  const Oracle oracle(type, count);
  ASSERT_GT(oracle.size(), streamed_bytes);
  const int64_t origin = 3 - oracle.low();
  Random random(1);
  const Buffer source = random.bytes(origin + oracle.high() + 64);
  Buffer message = oracle.pack(address(source.data(), origin));
  Buffer unpacked(source.size());
  oracle.unpack(message, address(unpacked.data(), origin));
  message.insert(message.begin(), 5, std::byte{0});
  message.resize(message.size() + 64);

  Buffer output;
  const auto holds = [&](const Buffer& expected) {
    return std::memcmp(output.data(), expected.data(), expected.size()) == 0;
  };
  for_each_instruction_set(type, [&](const Datatype& copy) {
    output.assign(source.size() + 2, std::byte{0});
    pack(copy, count, {source, origin}, std::span(output).subspan(5));
    EXPECT_TRUE(holds(message)) << "pack on " << instruction_set();
    std::memset(output.data(), 0, output.size());
    unpack(copy, count, std::span(message).subspan(5), {output, origin});
    EXPECT_TRUE(holds(unpacked)) << "unpack on " << instruction_set();
  });
}

// A long run goes backwards when its destination lies just after its source within a page.
TEST(LongRuns, AreRightAtEveryDistanceWithinAPage) {
  const std::vector<std::byte> before = Random(1).bytes(5 * 4096);
  for (int64_t distance = 0; distance < 600; ++distance) {
    const int64_t from = distance % 37;
    const int64_t to = from + 2 * 4096 + distance;
    const int64_t size = 4096 + distance * 7 % 130;
    std::vector<std::byte> expected = before;
    std::copy_n(&before[from], size, &expected[to]);
    for_each_instruction_set(contiguous(size, byte), [&](const Datatype& run) {
      std::vector<std::byte> both = before;
      pack(run, {both, from}, std::span(both).subspan(to));
      ASSERT_TRUE(both == expected) << distance << " on " << instruction_set();
    });
  }
}

TEST(LargerThanTheCache, Rows) {
  const Datatype row = structure({131, 7}, {0, 131 * 32}, {long_double_complex, byte});
  expect_large_moves(resized(0, 4301, row), 16001);
}

TEST(LargerThanTheCache, NestedRows) {
  const Datatype row = vector(8, 33, 34, long_double_complex);
  expect_large_moves(resized(0, row.extent() + 77, row), 3001);
}

TEST(LargerThanTheCache, ShortBlocks) {
  const Datatype block = structure({7, 3}, {0, 224}, {long_double_complex, byte});
  expect_large_moves(resized(0, 301, block), 111'001);
  expect_large_moves(resized(0, -1000, hvector(3, 1, 301, block)), 37'001);
}

TEST(LargerThanTheCache, PartOfABlock) {
  const Buffer source = Random(1).bytes(streamed_bytes + 100);
  for_each_instruction_set(contiguous(std::ssize(source), byte), [&](const Datatype& block) {
    Buffer packed(source.size());
    Packer packer(block, 1, source);
    packer.seek(3);
    packer.pack(packed);
    EXPECT_EQ(std::memcmp(packed.data(), &source[3], source.size() - 3), 0) << instruction_set();
  });
}

TEST(LargerThanTheCache, Transpose) {
  expect_large_moves(region(2047, 1, 2051, 2048, complex128), 1);
}

}  // namespace
}  // namespace stridepack::support
