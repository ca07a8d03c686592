// Encodings and reductions on values whose results are written out here.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "stridepack/stridepack.hpp"
#include "support/elements.hpp"
#include "support/errors.hpp"
#include "support/random_type.hpp"
#include "support/stream.hpp"
#include "support/trials.hpp"

namespace stridepack::support {
namespace {

using std::int64_t;
using Buffer = std::vector<std::byte>;
__extension__ using Int128 = __int128;

const Options external32 = {.encoding = Encoding::external32};

/// Spaces are free, and zeros fill it up to `size` bytes.
Buffer from_hex(std::string digits, std::size_t size = 0) {
  std::erase(digits, ' ');
  Buffer bytes(std::max(size, digits.size() / 2));
  for (std::size_t i = 0; i < digits.size() / 2; ++i) {
    bytes[i] = static_cast<std::byte>(std::stoi(digits.substr(2 * i, 2), nullptr, 16));
  }
  return bytes;
}

template <class... T>
Buffer bytes_of(T... values) {
  Buffer bytes;
  for (const ByteSpan each : {ByteSpan(std::as_bytes(std::span(&values, 1)))...}) {
    for (const std::byte one : each) bytes.push_back(one);
  }
  if ((std::is_same_v<T, long double> && ...)) {
    for (std::size_t i = 0; i < sizeof...(T); ++i) {
      normalise(Basic::long_double, &bytes[i * sizeof(long double)]);
    }
  }
  return bytes;
}

Buffer encoded(const Datatype& type, const Buffer& memory, const Options& options = external32) {
  Buffer packed(packed_size(type, 1, options.encoding), std::byte{0x55});
  pack(type, memory, packed, options);
  return packed;
}

Buffer decoded(const Datatype& type, const Buffer& packed, const Options& options = external32) {
  Buffer memory(type.size(), std::byte{0x55});
  unpack(type, packed, memory, options);
  return memory;
}

TEST(External32, HasTheStandardsBytesForEveryPredefinedType) {
  using Half = std::uint16_t;
  const struct {
    Datatype type;
    Buffer native;
    Buffer external;
  } table[] = {
      {int8, bytes_of(std::int8_t{-2}), from_hex("fe")},
      {int16, bytes_of(std::int16_t{-2}), from_hex("fffe")},
      {int32, bytes_of(-258), from_hex("fffffefe")},
      {int64, bytes_of(int64_t{0x0102030405060708}), from_hex("0102030405060708")},
      {int128, bytes_of(Int128{-2}), from_hex("ffffffffffffffff fffffffffffffffe")},
      {uint8, bytes_of(std::uint8_t{200}), from_hex("c8")},
      {uint16, bytes_of(Half{0x8102}), from_hex("8102")},
      {uint32, bytes_of(0x81020304U), from_hex("81020304")},
      {uint64, bytes_of(std::uint64_t{1} << 63), from_hex("80", 8)},
      {uint128, bytes_of((Int128{0x0102} << 112) + 3),
       from_hex("0102000000000000 0000000000000003")},
      {float16, bytes_of(Half{0x3c00}), from_hex("3c00")},
      {bfloat16, bytes_of(Half{0x3f80}), from_hex("3f80")},
      {float32, bytes_of(-1.5F), from_hex("bfc00000")},
      {float64, bytes_of(0.1), from_hex("3fb999999999999a")},
      {float128, bytes_of(Int128{0x3fff} << 112), from_hex("3fff", 16)},
      {long_double, bytes_of(1.0L), from_hex("3fff", 16)},
      {complex32, bytes_of(Half{0x3c00}, Half{0xc000}), from_hex("3c00 c000")},
      {complex64, bytes_of(1.0F, -2.0F), from_hex("3f800000 c0000000")},
      {complex128, bytes_of(1.0, -2.0), from_hex("3ff0000000000000 c0", 16)},
      {long_double_complex, bytes_of(1.0L, -3.0L),
       from_hex("3fff000000000000 0000000000000000 c0008000", 32)},
      {bool_, bytes_of(true), from_hex("01")},
      {char_, bytes_of('\xe9'), from_hex("e9")},
      {byte, bytes_of(std::byte{0x80}), from_hex("80")},
      {wchar, bytes_of(L'\uff21'), from_hex("ff21")},
      {long_, bytes_of(-2L), from_hex("fffffffe")},
      {unsigned_long, bytes_of(0xfedcba98UL), from_hex("fedcba98")},
  };
  ASSERT_EQ(std::ssize(table), basic_count);
  for (const auto& [type, native, external] : table) {
    EXPECT_EQ(encoded(type, native), external) << to_string(type);
    EXPECT_EQ(decoded(type, external), native) << to_string(type);
  }
}

TEST(External32, ReadsAnyNonzeroBoolAsTrue) {
  EXPECT_EQ(decoded(contiguous(4, bool_), from_hex("00 01 02 80")), from_hex("00 01 01 01"));
}

TEST(External32, KeepsEveryClassOfLongDouble) {
  const std::pair<long double, const char*> values[] = {
      {0.0L, "00"},
      {-0.0L, "80"},
      {HUGE_VALL, "7fff"},
      {-HUGE_VALL, "ffff"},
      {LDBL_MIN, "0001"},
      {LDBL_MIN / 2, "00008000"},
      {0x1p16383L, "7ffe"},
      {0x1p-16445L, "0000 000000000000 0002"},
      {1 + 0x1p-63L, "3fff 000000000000 0002"},
  };
  for (const auto& [value, digits] : values) {
    EXPECT_EQ(encoded(long_double, bytes_of(value)), from_hex(digits, 16)) << digits;
    EXPECT_EQ(decoded(long_double, from_hex(digits, 16)), bytes_of(value)) << digits;
  }
  // The second has a payload only in bits that x87 lacks.
  for (const char* digits : {"7fff8000", "7fff000000000000 0000000000000001"}) {
    std::array<long double, 1> value{};
    unpack(long_double, from_hex(digits, 16), value, external32);
    EXPECT_TRUE(std::isnan(value[0])) << digits;
  }
}

TEST(External32, RoundsToTheNearestLongDouble) {
  Random random(1);
  for (int i = 0; i < 20000; ++i) {
    // Ties, carries through the whole fraction, and subnormals.
    Buffer packed = random.bytes(16);
    if (random.one_in(2)) std::fill_n(&packed[10], 6, std::byte{0});
    if (random.one_in(4)) std::fill_n(&packed[2], 7, random.pick({std::byte{0}, std::byte{0xff}}));
    if (random.one_in(2)) packed[9] = static_cast<std::byte>(random.pick({1, 3, 0xff}));
    if (random.one_in(4)) packed[0] = packed[1] = std::byte{0};
    if (packed[1] >= std::byte{0xfe}) packed[1] = std::byte{1};
    Buffer expected(sizeof(long double));
    decode(Basic::long_double, Encoding::external32, packed.data(), expected.data());
    ASSERT_EQ(decoded(long_double, packed), expected) << testing::PrintToString(packed);
  }
}

TEST(External32, RefusesAFiniteValueThatWouldBecomeInfinite) {
  if (LDBL_MANT_DIG != 64) GTEST_SKIP() << "long double is not x87";
  EXPECT_EQ(decoded(long_double, from_hex("7ffe ffffffffffff fffe ffffffffffff")),
            bytes_of(LDBL_MAX));
  const Datatype type = structure({1, 1}, {0, 8}, {long_, long_double});
  const Buffer packed = from_hex("00000000 fffe ffffffffffff ffff 000000000000");
  EXPECT_REFUSED(decoded(type, packed), value, "byte 4");

  Buffer memory(type.size());
  Unpacker unpacker(type, 1, memory, external32);
  unpacker.seek(9);
  unpacker.unpack(std::span(packed).subspan(9));
  unpacker.seek(0);
  EXPECT_REFUSED(unpacker.unpack(std::span(packed).first(9)), value, "byte 4");
  unpacker.unpack(from_hex("00000000 3ffe ffffff"));
  EXPECT_EQ(memory, from_hex("0000000000000000 0000000000000080 ff3f", 24));
}

TEST(External32, TakesNarrowedIntegersUpToTheirLimits) {
  EXPECT_EQ(encoded(contiguous(2, long_), bytes_of(0x7fffffffL, -0x80000000L)),
            from_hex("7fffffff 80000000"));
  EXPECT_EQ(encoded(unsigned_long, bytes_of(0xffffffffUL)), from_hex("ffffffff"));
  EXPECT_EQ(encoded(wchar, bytes_of(wchar_t{0xffff})), from_hex("ffff"));
  EXPECT_REFUSED(encoded(long_, bytes_of(0x80000000L)), value, "byte 0");
  EXPECT_REFUSED(encoded(long_, bytes_of(-0x80000001L)), value, "byte 0");
  EXPECT_REFUSED(encoded(unsigned_long, bytes_of(0x100000000UL)), value, "byte 0");
  EXPECT_REFUSED(encoded(unsigned_long, bytes_of(~0UL)), value, "byte 0");
  EXPECT_REFUSED(encoded(wchar, bytes_of(wchar_t{0x10000})), value, "byte 0");
  EXPECT_REFUSED(encoded(wchar, bytes_of(-1)), value, "byte 0");
}

bool names_byte(const Refusal& thrown, int64_t position) {
  const std::string words = fmt::format("byte {}", position);
  return thrown.is(ErrorCode::value, words) &&
         std::isdigit(thrown.message[thrown.message.find(words) + words.size()]) == 0;
}

TEST(External32, GivesThePositionOfAValueThatDoesNotFit) {
  for (int seed = 0; seed < 1000; ++seed) {
    Random random(seed);
    const Datatype type = random_type(
        random, {.basics = {Basic::long_, Basic::unsigned_long, Basic::wchar, Basic::int8},
                 .disjoint_items = 3});
    const Stream stream(type, 3, Encoding::external32);
    if (stream.size() == 0) continue;
    const auto bad = random.pick<Stream::Element>(stream.elements());
    if (bad.basic == Basic::int8) continue;
    Buffer memory = stream.random_memory(random);
    const Buffer expected = stream.pack(memory);
    std::byte& high = memory[bad.offset + bad.end - bad.position];
    high ^= std::byte{1};

    Packer packer(type, 3, {memory, stream.origin_bytes()}, external32);
    Buffer packed(stream.size());
    for (const auto [position, length] : cut(stream.size(), random)) {
      const std::span fragment = std::span(packed).subspan(position, length);
      if (position <= bad.position && bad.position < position + length) {
        const Refusal thrown = refusal([&] { packer.pack(fragment); });
        ASSERT_TRUE(names_byte(thrown, bad.position)) << thrown.message << ", seed " << seed;
        ASSERT_EQ(packer.position(), position) << seed;
        high ^= std::byte{1};
      }
      packer.pack(fragment);
    }
    ASSERT_TRUE(packed == expected) << seed;
  }
}

TEST(External32, GivesTheFirstBadValueOfALargeMessageOnAnyThreads) {
  std::vector<long> memory(1 << 21);
  memory[1'200'001] = memory[2'000'000] = 1L << 40;
  Buffer packed(4 * memory.size());
  for (const int threads : {1, 4}) {
    Packer packer(
        long_, std::ssize(memory), memory,
        {.checksum = Checksum::crc32c, .encoding = Encoding::external32, .threads = threads});
    EXPECT_REFUSED(packer.pack(packed), value, "byte 4800004");
    EXPECT_REFUSED(packer.pack(std::span(packed).first(4)), invalid_argument, "");
    EXPECT_REFUSED(packer.checksum(), invalid_argument, "");
  }
}

TEST(Encodings, GiveSizesWithoutExpandingTheType) {
  constexpr int64_t huge = int64_t{1} << 50;
  const Datatype type = structure({1, 2, 1}, {0, 8, 16}, {long_, wchar, long_double});
  EXPECT_EQ(packed_size(contiguous(huge, type), 3, Encoding::external32), 3 * huge * 24);
  EXPECT_EQ(counts(contiguous(huge, type), 24 * (huge - 1) + 7, Encoding::external32),
            (Counts{0, 4 * (huge - 1) + 2, false, false}));
  EXPECT_EQ(packed_size(long_, huge, Encoding::swapped), 8 * huge);
  EXPECT_REFUSED(packed_size(int64, INT64_MAX, Encoding::external32), overflow, "");
  EXPECT_REFUSED(packed_size(int64, -1, Encoding::external32), invalid_argument, "");
}

TEST(Swapped, KeepsNativeSizesAndRefusesLongDouble) {
  const Options swapped = {.encoding = Encoding::swapped};
  const Datatype type = structure({1, 1, 1}, {0, 8, 12}, {long_, wchar, complex32});
  const Buffer native = from_hex("0102030405060708 090a0b0c 0d0e 0f10");
  const Buffer other = from_hex("0807060504030201 0c0b0a09 0e0d 100f");
  EXPECT_EQ(encoded(type, native, swapped), other);
  EXPECT_EQ(decoded(type, other, swapped), native);
  for (const Datatype& refused : {long_double, contiguous(2, long_double_complex)}) {
    EXPECT_REFUSED(decoded(refused, Buffer(64), swapped), invalid_argument, "long_double");
  }
}

Buffer reduced(Reduction reduction, const Datatype& type, Buffer memory, const Buffer& packed) {
  unpack(type, packed, memory, {.reduction = reduction});
  return memory;
}

TEST(Reductions, GiveTheseResults) {
  using enum Reduction;
  EXPECT_EQ(reduced(sum, int32, bytes_of(INT32_MAX), bytes_of(1)), bytes_of(INT32_MIN));
  EXPECT_EQ(reduced(product, uint16, from_hex("ffff"), from_hex("ffff")),
            bytes_of(std::uint16_t{1}));
  EXPECT_EQ(reduced(product, complex128, bytes_of(1.0, 2.0), bytes_of(3.0, 4.0)),
            bytes_of(-5.0, 10.0));
  // A fused multiply-add would leave an imaginary part. 1 + 2^-26 + 2^-54 is rounded.
  const double x = 1 + 0x1p-27;
  EXPECT_EQ(reduced(product, complex128, bytes_of(x, x), bytes_of(x, -x)),
            bytes_of(2 + 0x1p-25, 0.0));
  EXPECT_EQ(reduced(min, int32, bytes_of(1), bytes_of(-1)), bytes_of(-1));
  EXPECT_EQ(reduced(min, uint32, bytes_of(1), bytes_of(-1)), bytes_of(1));
  EXPECT_EQ(reduced(max, contiguous(2, float32), bytes_of(NAN, 1.0F), bytes_of(1.0F, NAN)),
            bytes_of(NAN, NAN));
  EXPECT_EQ(reduced(logical_and, int32, bytes_of(2), bytes_of(4)), bytes_of(1));
  EXPECT_EQ(reduced(logical_xor, int32, bytes_of(2), bytes_of(4)), bytes_of(0));
  EXPECT_EQ(reduced(bitwise_xor, byte, from_hex("0c"), from_hex("0a")), from_hex("06"));

  // 2048 + 1 and 2048 + 3 are ties, and 65504 + 16 is the tie with infinity.
  const auto halves = [](auto... bits) { return bytes_of(static_cast<std::uint16_t>(bits)...); };
  EXPECT_EQ(reduced(sum, contiguous(3, float16), halves(0x6800, 0x6800, 0x7bff),
                    halves(0x3c00, 0x4200, 0x4c00)),
            halves(0x6800, 0x6802, 0x7c00));

  const Datatype pairs = contiguous(3, structure({1, 1}, {0, 4}, {float32, int32}));
  const Buffer held = bytes_of(1.0F, 5, 1.0F, 5, 1.0F, 5);
  const Buffer incoming = bytes_of(0.5F, 9, 1.0F, 2, NAN, 7);
  EXPECT_EQ(reduced(minloc, pairs, held, incoming), incoming);
  EXPECT_EQ(reduced(maxloc, pairs, held, incoming), bytes_of(1.0F, 5, 1.0F, 2, NAN, 7));
}

bool is_refused(Reduction reduction, const Datatype& type) {
  Buffer memory(type.true_ub());
  return refusal([&] { Unpacker(type, 1, memory, {.reduction = reduction}); })
      .is(ErrorCode::invalid_argument);
}

TEST(Reductions, AreRefusedExactlyWhereMpiForbidsThem) {
  for (int number = 1; number <= static_cast<int>(Reduction::bitwise_xor); ++number) {
    const auto reduction = static_cast<Reduction>(number);
    for (const Basic first : all_basics()) {
      for (const Basic second : all_basics()) {
        const bool allowed = allows(reduction, first) &&
                             (takes_pairs(reduction) ? is_integer(second) || second == first
                                                     : allows(reduction, second));
        const Datatype type = structure({1, 1}, {0, 32}, {Datatype(first), Datatype(second)});
        EXPECT_NE(is_refused(reduction, type), allowed) << number << ": " << to_string(type);
      }
    }
  }
  EXPECT_TRUE(is_refused(Reduction::minloc, contiguous(3, int32)));
  EXPECT_TRUE(is_refused(Reduction::minloc, structure({2, 2}, {0, 16}, {int32, char_})));
  EXPECT_TRUE(is_refused(Reduction::maxloc, structure({3, 3}, {0, 16}, {int32, float32})));
  EXPECT_TRUE(is_refused(Reduction::maxloc, structure({3, 3}, {0, 16}, {float32, int32})));
  EXPECT_FALSE(is_refused(Reduction::sum, structure({1, 0}, {0, 8}, {float64, char_})));
}

}  // namespace
}  // namespace stridepack::support
