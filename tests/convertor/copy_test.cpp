// Direct copy, and the signatures that it compares.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "support/guarded_buffer.hpp"
#include "support/oracle.hpp"
#include "support/random_type.hpp"
#include "support/trials.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;
using Sequence = std::vector<Basic>;

Sequence sequence_of(const Datatype& type, int64_t count) {
  Sequence sequence;
  for (const Typemap::Entry& entry : expand(contiguous(count, type)).entries) {
    sequence.push_back(entry.basic);
  }
  return sequence;
}

/// A flat struct of those elements, in any order in memory.
Datatype scattered(const Sequence& sequence, Random& random) {
  std::vector<std::size_t> order(sequence.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
  if (random.one_in(2)) random.shuffle(order);
  const int64_t gap = random.pick({0, 1, 16});
  std::vector<int64_t> places(sequence.size());
  int64_t next = random.between(-50, 50);
  for (const std::size_t i : order) {
    places[i] = next;
    next += size_of(sequence[i]) + random.between(0, gap);
  }
  return structure(std::vector<int64_t>(sequence.size(), 1), places,
                   std::vector<Datatype>(sequence.begin(), sequence.end()));
}

struct Items {
  Datatype type;
  int64_t count = 1;
};

/// Copies within one buffer, where the destination's first byte is `shift` after the source's.
/// Returns whether that gives the result of going through a temporary.
bool copies(const Items& from, const Items& to, int64_t shift, Random& random) {
  static const GuardedBuffer buffer(int64_t{1} << 28);
  const Oracle source(from.type, from.count);
  const Oracle destination(to.type, to.count);
  const int64_t from_origin = std::max<int64_t>(-shift, 0) - source.low();
  const int64_t to_origin = std::max<int64_t>(shift, 0) - destination.low();
  const std::span memory =
      buffer.bytes(std::max(from_origin + source.high(), to_origin + destination.high()),
                   random.pick({Flush::start, Flush::end}));
  random.fill(memory);
  std::vector<std::byte> expected(memory.begin(), memory.end());
  destination.unpack(source.pack(address(memory.data(), from_origin)),
                     address(expected.data(), to_origin));

  const int64_t copied =
      random.one_in(4) ? copy(from.type, from.count, unchecked(address(memory.data(), from_origin)),
                              to.type, to.count, unchecked(address(memory.data(), to_origin)))
                       : copy(from.type, from.count, {memory, from_origin}, to.type, to.count,
                              {memory, to_origin});
  return copied == source.size() &&
         (memory.empty() || std::memcmp(memory.data(), expected.data(), memory.size()) == 0);
}

int64_t span_of(const Items& items) { return contiguous(items.count, items.type).true_extent(); }

TEST(Copy, GivesTheResultOfATemporaryOnRandomTypes) {
  for (int seed = 0; seed < 3000; ++seed) {
    Random random(seed);
    const bool one_basic = random.one_in(2);
    const int64_t count = random.between(1, 4);
    TypeOptions options = {.disjoint_items = count, .max_elements = 200};
    if (one_basic) options.basics = {random.pick<Basic>(options.basics)};
    Items from = {random_type(random, options), count};
    Items to = from;
    if (one_basic && random.one_in(2)) {
      const Datatype other = random_type(random, options);
      from = {resized(0, from.type.true_extent(), from.type), other.elements()};
      to = {resized(0, -other.true_extent(), other), from.type.elements()};
    } else if (!random.one_in(4)) {
      to = {scattered(sequence_of(from.type, count), random)};
    }
    if (random.one_in(2)) std::swap(from, to);
    for (const int64_t shift : {span_of(from), -span_of(to), random.between(-16, 16),
                                random.between(-span_of(to), span_of(from))}) {
      ASSERT_TRUE(copies(from, to, shift, random))
          << describe(from.type, from.count) << " to " << describe(to.type, to.count) << ", "
          << shift << " bytes on";
    }
  }
}

/// Layouts of a matrix of `int64`.
std::vector<Items> matrices(int64_t rows, int64_t columns, Random& random) {
  const int64_t cells = rows * columns;
  std::vector<int64_t> shuffled_rows(rows);
  for (int64_t i = 0; i < rows; ++i) shuffled_rows[i] = i * columns;
  random.shuffle(shuffled_rows);
  return {{int64, cells},
          {vector(cells, 1, 2, int64)},
          {vector(cells, 1, -1, int64)},
          {vector(rows, columns, 2 * columns, int64)},
          {resized(0, 8, vector(columns, 1, rows, int64)), rows},
          {indexed_block(columns, shuffled_rows, int64)}};
}

TEST(Copy, GivesTheResultOfATemporaryOnMatrices) {
  Random random(1);
  constexpr int64_t columns = 173;
  const std::vector<Items> layouts = matrices(211, columns, random);
  for (const Items& from : layouts) {
    for (const Items& to : layouts) {
      for (const int64_t shift :
           {span_of(from), span_of(from) - 1, int64_t{0}, int64_t{8}, int64_t{-3}, 8 * columns}) {
        ASSERT_TRUE(copies(from, to, shift, random))
            << describe(from.type, from.count) << " to " << describe(to.type, to.count) << ", "
            << shift << " bytes on";
      }
    }
  }
}

TEST(Copy, GivesTheResultOfATemporaryOnLargeMessages) {
  Random random(2);
  constexpr int64_t columns = 1201;
  const std::vector<Items> layouts = matrices(1009, columns, random);
  const Items& dense = layouts[0];
  const Items& strided = layouts[1];
  const Items& reversed = layouts[2];
  const Items& rows = layouts[3];
  const Items& transposed = layouts[4];
  const Items& listed = layouts[5];
  const struct {
    const char* name;
    Items from;
    Items to;
    int64_t shift;
  } cases[] = {
      {"apart", strided, rows, span_of(strided)},
      {"apart, into a transpose", rows, transposed, span_of(rows)},
      {"apart, out of a transpose", transposed, listed, -span_of(listed)},
      {"interleaved elements", strided, strided, 8},
      {"interleaved rows", rows, rows, 8 * columns},
      {"interleaved rows that share a byte each", rows, rows, 8 * columns + 1},
      {"one shared byte", rows, strided, span_of(rows) - 1},
      {"shifted forwards", strided, strided, 16},
      {"shifted backwards", dense, dense, -5},
      {"spread in place", dense, strided, 0},
      {"reversed in place", reversed, dense, 0},
      {"transposed in place", dense, transposed, 0},
      {"permuted in place", listed, rows, 0},
      {"from one element", {vector(1009 * columns, 1, 0, int64)}, strided, -4001},
  };
  for (const auto& [name, from, to, shift] : cases) {
    EXPECT_TRUE(copies(from, to, shift, random)) << name;
  }
}

TEST(Copy, GivesTheResultOfATemporaryOnTheFacesOfGrids) {
  Random random(3);
  const auto face = [](int64_t side, int64_t ends, int64_t gap) {
    const Datatype row = hvector(ends, 1, 8 * gap, float64);
    return Items{hvector(50, 1, 8 * side * side, hvector(50, 1, 8 * side, row))};
  };
  for (const int64_t ends : {1, 2}) {
    EXPECT_TRUE(copies(face(52, ends, 51), face(60, ends, -49), 2 << 20, random)) << ends;
    EXPECT_TRUE(copies(face(60, ends, 9), face(52, ends, 30), -(2 << 20), random)) << ends;
  }
}

TEST(Copy, RefusesBeforeItWrites) {
  const std::vector<int> from = {1, 2, 3, 4};
  std::vector<int> to(4);
  EXPECT_REFUSED(copy(int32, 4, from, float32, 4, to), mismatch,
                 "element 0 is int32 in the source, but float32 in the destination");
  EXPECT_REFUSED(copy(int32, 4, from, structure({3, 1}, {0, 12}, {int32, uint32}), 1, to), mismatch,
                 "element 3 is int32 in the source, but uint32");
  EXPECT_REFUSED(copy(int32, 4, from, byte, 16, to), mismatch, "");
  EXPECT_REFUSED(copy(int32, 3, from, int32, 4, to), mismatch, "3 elements, but the destination 4");
  EXPECT_REFUSED(copy(int32, 0, from, int32, 4, to), mismatch, "0 elements, but the destination 4");
  EXPECT_REFUSED(copy(structure({1, 1}, {0, 4}, {int32, float32}), from,
                      structure({1, 1}, {4, 0}, {float32, int32}), to),
                 mismatch, "");
  EXPECT_REFUSED(copy(int32, -1, from, int32, -1, to), invalid_argument, "");
  EXPECT_REFUSED(copy(int32, 3, from, vector(3, 1, 2, int32), 1, to), out_of_bounds, "");
  EXPECT_REFUSED(copy(vector(3, 1, 2, int32), 1, from, int32, 3, to), out_of_bounds, "");
  EXPECT_REFUSED(copy(int32, 4, from, vector(2, 2, 1, int32), 1, to), overlap, "");
  EXPECT_EQ(copy(int32, 0, from, contiguous(0, float64), 7, to), 0);
  EXPECT_EQ(to, std::vector<int>(4));
}

TEST(Signatures, AreEqualExactlyWhenTheSequencesAre) {
  std::map<Sequence, std::uint64_t> by_sequence;
  std::set<std::uint64_t> signatures;
  int repeats = 0;
  const auto note = [&](const Sequence& sequence, std::uint64_t value) {
    const auto [known, fresh] = by_sequence.emplace(sequence, value);
    repeats += fresh ? 0 : 1;
    return fresh ? signatures.insert(value).second : known->second == value;
  };
  for (int seed = 0; seed < 4000; ++seed) {
    Random random(seed);
    TypeOptions options = {.max_elements = random.magnitude(200) + 1};
    if (random.one_in(2)) options.basics = {Basic::int8, Basic::int64, Basic::long_};
    const Datatype type = random_type(random, options);
    const int64_t count = random.between(0, 4);
    Sequence sequence = sequence_of(type, count);
    ASSERT_TRUE(note(sequence, signature(type, count))) << describe(type, count);
    ASSERT_TRUE(note(sequence, signature(scattered(sequence, random)))) << describe(type, count);

    sequence.resize(random.between(0, std::ssize(sequence)));
    ASSERT_TRUE(note(sequence, signature_of_elements(type, std::ssize(sequence))))
        << sequence.size() << " elements of " << to_string(type);
    random.shuffle(sequence);
    ASSERT_TRUE(note(sequence, signature(scattered(sequence, random)))) << "seed " << seed;
  }
  EXPECT_GT(repeats, 6000);
  EXPECT_GT(signatures.size(), 1000U);
}

// Polynomial hashes modulo 2^64 give these two the same value from 2^10 elements on.
TEST(Signatures, TellAThueMorseSequenceFromItsComplement) {
  Datatype even = int8;
  Datatype odd = uint8;
  for (int i = 0; i < 50; ++i) {
    const Datatype next = structure({1, 1}, {0, 0}, {even, odd});
    odd = structure({1, 1}, {0, 0}, {odd, even});
    even = next;
    EXPECT_NE(signature(even), signature(odd)) << i;
    EXPECT_EQ(signature_of_elements(even, even.elements() / 2),
              signature(std::get<std::vector<Datatype>>(even.arguments()[2])[0]));
  }
}

TEST(Signatures, NeedNoExpansionOfHugeCounts) {
  constexpr int64_t huge = int64_t{1} << 55;
  const Datatype pair = structure({1, 1}, {0, 4}, {int32, float32});
  const Datatype rotated = structure({1, 1}, {0, 4}, {float32, int32});
  const std::uint64_t expected = signature(pair, huge);
  EXPECT_EQ(signature(vector(1 << 25, 1 << 28, 0, pair), 4), expected);
  EXPECT_EQ(signature(structure({1, huge - 1, 1}, {0, 0, 0}, {int32, rotated, float32})), expected);
  EXPECT_EQ(signature_of_elements(contiguous(3, pair), 2 * huge), expected);

  std::set<std::uint64_t> signatures;
  for (int bit = 0; bit < 63; ++bit) signatures.insert(signature(byte, int64_t{1} << bit));
  for (int bit = 2; bit < 63; ++bit) {
    for (const int64_t less : {1, 2})
      signatures.insert(signature(char_, (int64_t{1} << bit) - less));
  }
  signatures.insert({signature(byte, 0), signature(char_, 1)});
  EXPECT_EQ(signatures.size(), 63U + 2 * 61 + 2);
}

TEST(Signatures, RefuseCountsThatMeanNothing) {
  EXPECT_REFUSED(signature(int32, -1), invalid_argument, "");
  EXPECT_REFUSED(signature_of_elements(int32, -1), invalid_argument, "");
  EXPECT_TRUE(refusal([] { signature_of_elements(contiguous(0, int32), 1); }).code.has_value());
}

// Processes of different releases compare these.
TEST(Signatures, NeverChange) {
  std::vector<Datatype> types;
  for (int i = 0; i <= static_cast<int>(Basic::unsigned_long); ++i) {
    types.emplace_back(static_cast<Basic>(i));
  }
  const std::vector<int64_t> ones(types.size(), 1);
  EXPECT_EQ(signature(float64, 0), 0U);
  EXPECT_EQ(signature(float64), 247411665028677472U);
  EXPECT_EQ(signature(structure(ones, ones, types), 1'000'000'007), 1439625923772253620U);
}

}  // namespace
}  // namespace stridepack::support
