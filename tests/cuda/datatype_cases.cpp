// Packs and unpacks against the oracle, on the simulated grid and on a GPU.
#include <algorithm>
#include <cstring>

#include "cuda/cases.hpp"
#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "support/oracle.hpp"
#include "support/random_type.hpp"
#include "support/trials.hpp"

namespace stridepack::support {
namespace {

using rig::OnDevice;
using std::int64_t;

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

// A few long runs leave many short ones under one entry of the guide.
TEST_F(OnDevice, RunsOfUnevenLengthsMoveLikeTheOracle) {
  for_seeds(20, [](Random& random) {
    Integers lengths;
    Integers starts;
    for (int64_t i = random.between(50, 400), end = 0; i > 0; --i) {
      const int64_t length = random.one_in(80) ? 3000 : random.between(1, 3);
      lengths.push_back(length);
      starts.push_back(end);
      end += length + random.between(1, 3);
    }
    expect_moves(indexed(lengths, starts, word_type(random.pick({1, 2, 4}))), 1, random);
  });
}

// The words of one thread lie in several members, and in several trips.
TEST_F(OnDevice, StructsOfLongMembersMoveLikeTheOracle) {
  for_seeds(60, [](Random& random) {
    const Datatype word = word_type(random.pick({1, 2, 4, 8, 16}));
    std::vector<Datatype> members;
    Integers offsets;
    for (int64_t i = random.between(2, 5), end = 0; i > 0; --i) {
      const int64_t n = random.magnitude(200);
      members.push_back(random.one_in(2) ? vector(n, random.between(1, 3), 4, word)
                                         : indexed({n, 2, 70}, {80, 0, 5}, word));
      offsets.push_back(end);
      end += members.back().extent() + word.size();
    }
    const Integers ones = std::vector<int64_t>(members.size(), 1);
    expect_moves(structure(ones, offsets, members), random.between(1, 4), random);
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
  std::vector<Datatype> items = {vector(7, 3, 5, byte)};
  for (const int64_t word : {1, 2, 4, 8, 16}) {
    const Datatype ragged = indexed({5, 1, 9, 30}, {50, 0, 3, 15}, word_type(word));
    items.push_back(ragged);
    items.push_back(
        structure({1, 1}, {0, 64 * word}, {ragged, vector(500, 1, 2, word_type(word))}));
  }
  for (const Datatype& item : items) {
    // Every item lies in the same place.
    const Datatype type = resized(0, 0, item);
    const Oracle oracle(item, 1);
    const Mirrored layout(oracle.high(), random, false);
    const std::vector<std::byte> one = oracle.pack(layout.expected.data());
    // The same program, with narrow numbers.
    expect_moves(type, 2, random);
    for (const int shift : {31, 32, 36, 48}) {
      const int64_t position = (int64_t{1} << shift) - 2001;
      Mirrored packed(5000, random, false);
      rig::run(
          [&](cuda::Stream stream) {
            cuda::pack_fragment(type, int64_t{1} << 48, layout.bytes, position, packed.bytes,
                                stream);
          },
          {layout.bytes}, {packed.bytes});
      for (int64_t i = 0; i < 5000; ++i) packed.expected[i] = one[(position + i) % oracle.size()];
      EXPECT_TRUE(packed.as_expected()) << "2^" << shift;
    }
  }
}

TEST_F(OnDevice, OffsetsHoldPast32Bits) {
  const rig::Buffer large = rig::allocate(far + 4096);
  if (!large.owner) GTEST_SKIP() << "the GPU has too little memory";
  Random random(3);
  for (const Datatype& type :
       {hvector(2, 100, far, int64), hvector(2, 33, -far, byte), hvector(2, 9, far / 2, int32),
        hvector(2, 33, far, int16), hvector(2, 33, far, int64),
        hindexed({3, 70, 9}, {far, 0, far / 2}, int32),
        hindexed({3, 70, 9}, {0, far / 2, 64}, int32),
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

}  // namespace
}  // namespace stridepack::support
