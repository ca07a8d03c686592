// Casts during pack and unpack.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <complex>
#include <cstring>

#include "numbers.hpp"
#include "stridepack/stridepack.hpp"
#include "support/elements.hpp"
#include "support/errors.hpp"
#include "support/oracle.hpp"
#include "support/random_type.hpp"
#include "support/trials.hpp"
#include "transform/value_errors.hpp"

namespace stridepack::numbers {
namespace {

using std::int64_t;
using Buffer = std::vector<std::byte>;

/// A random datatype, with options that cast it, and values that fit on both sides.
class CastTrial {
 public:
  explicit CastTrial(support::Random& random) : random_(random) {
    std::vector<Dtype> dtypes = real_dtypes();
    std::erase_if(dtypes, [](Dtype dtype) { return bits(dtype) < 8; });
    stream_ = random.pick<Dtype>(dtypes);
    const Basic basic =
        random.pick({Basic::byte, Basic::bool_, Basic::uint8, Basic::int16, Basic::bfloat16,
                     Basic::float32, Basic::long_, Basic::float64});
    held_ = dtype_of(basic).value_or(Dtype::float8_e4m3fn);
    count_ = random.between(0, 40);
    type_ = support::random_type(random, {.basics = {basic}, .disjoint_items = count_});
    options_ = {
        .checksum = Checksum::crc32c,
        .encoding = random.pick({Encoding::native, Encoding::external32, Encoding::swapped}),
        .cast = Cast{stream_, Overflow::saturate,
                     basic == Basic::byte ? std::optional(held_) : std::nullopt}};
    if (random.one_in(3)) {
      options_.copy_hook = [](void* to, const void* from, std::size_t bytes) {
        std::memcpy(to, from, bytes);
      };
    }
    adds_ = basic != Basic::byte && is_float(held_) && random.one_in(2);
  }

  void run() {
    SCOPED_TRACE(support::describe(type_, count_) + " as " + std::string(name(stream_)));
    const support::Oracle layout(type_, count_);
    const int64_t elements = count_ * type_.elements();
    std::vector<Code> before, sent, after;
    while (std::ssize(before) < elements) {
      const long double wanted = random_.one_in(8) ? 1 : random_.between(-100, 100);
      const Code held = encode(held_, wanted / random_.pick({1, 1, 7, 100})).value_or(1);
      const std::optional<Code> cast = encode(stream_, decode(held_, held));
      const std::optional<Code> back = cast ? encode(held_, decode(stream_, *cast)) : cast;
      if (!back) continue;
      before.push_back(held);
      sent.push_back(*cast);
      after.push_back(*back);
      if (adds_) {
        after.back() = *encode(held_, decode(held_, before.back()) + decode(held_, after.back()));
      }
    }
    Buffer stream = to_bytes(stream_, sent);
    for (auto at = stream.begin(); options_.encoding != Encoding::native && at != stream.end();
         at += bytes_of(stream_)) {
      std::reverse(at, at + bytes_of(stream_));
    }
    ASSERT_EQ(packed_size(type_, count_, options_), std::ssize(stream));

    Buffer memory = random_.bytes(layout.high() - layout.low());
    Buffer expected = memory;
    layout.unpack(to_bytes(held_, before), support::address(memory.data(), -layout.low()));
    layout.unpack(to_bytes(held_, after), support::address(expected.data(), -layout.low()));

    Buffer packed = random_.bytes(std::ssize(stream));
    Packer packer(type_, count_, {memory, -layout.low()}, options_);
    move(packer, stream,
         [&](int64_t at, int64_t n) { packer.pack(std::span(packed).subspan(at, n)); });
    ASSERT_TRUE(packed == stream);

    Options at_once = options_;
    at_once.checksum = Checksum::none;
    packed = random_.bytes(std::ssize(stream));
    pack(type_, count_, {memory, -layout.low()}, packed, at_once);
    ASSERT_TRUE(packed == stream);
    if (!adds_) {
      Buffer unpacked = memory;
      layout.unpack(random_.bytes(layout.size()), support::address(unpacked.data(), -layout.low()));
      unpack(type_, count_, stream, {unpacked, -layout.low()}, at_once);
      ASSERT_TRUE(unpacked == expected);
    }

    if (adds_) {
      options_.reduction = Reduction::sum;
    } else {
      layout.unpack(random_.bytes(layout.size()), support::address(memory.data(), -layout.low()));
    }
    Unpacker unpacker(type_, count_, {memory, -layout.low()}, options_);
    move(unpacker, stream,
         [&](int64_t at, int64_t n) { unpacker.unpack(std::span(stream).subspan(at, n)); });
    ASSERT_TRUE(memory == expected);
  }

 private:
  template <class Move>
  void move(Convertor& convertor, const Buffer& stream, const Move& fragment) {
    std::vector<support::Fragment> fragments = support::cut(convertor.size(), random_);
    random_.shuffle(fragments);
    const int64_t each = bytes_of(stream_);
    const int64_t item = std::max<int64_t>(each * type_.elements(), 1);
    for (const auto& [position, length] : fragments) {
      convertor.seek(position);
      fragment(position, length);
      const int64_t end = position + length;
      ASSERT_EQ(convertor.counts(),
                (Counts{end / item, end / each, end % item == 0, end % each == 0}));
    }
    EXPECT_EQ(convertor.checksum(), support::crc32c(stream));
  }

  support::Random& random_;
  Dtype stream_;
  Dtype held_;
  int64_t count_;
  Datatype type_ = byte;
  Options options_;
  bool adds_;
};

TEST(StreamCast, RandomTypesAndFragments) {
  support::Random random(3);
  for (int i = 0; i < 600 && !HasFailure(); ++i) CastTrial(random).run();
}

// Long enough to be stored past the cache, with pieces that grow eightfold.
TEST(StreamCast, LongStreamsOnThreads) {
  constexpr int64_t count = (3 << 20) + 5;
  std::vector<std::uint8_t> memory(2 * count);
  std::vector<double> expected(count);
  for (int64_t i = 0; i < count; ++i)
    expected[i] = memory[2 * i] = static_cast<std::uint8_t>(i % 251);
  const Datatype type = vector(count, 1, 2, uint8);
  for (const int threads : {1, 3}) {
    const Options options{.cast = Cast{Dtype::float64}, .threads = threads};
    std::vector<double> packed(count);
    EXPECT_EQ(pack(type, memory, packed, options), 8 * count);
    EXPECT_TRUE(packed == expected);
    std::vector<std::uint8_t> copy(2 * count);
    unpack(type, packed, copy, options);
    EXPECT_TRUE(copy == memory);

    packed[count / 2] = 2.5;
    packed.back() = 256;
    EXPECT_REFUSED(
        unpack(type, packed, copy, options), value,
        "the float64 2.5 at byte 12582928 of the stream (element 1572866) does not fit uint8");
  }
}

TEST(StreamCast, PairsAndComplexNumbersSurviveSingleBytes) {
  const auto bytewise = [](const Datatype& type, ConstBytes packed, const Memory& memory,
                           const Options& options) {
    Unpacker unpacker(type, 2, memory, options);
    for (int64_t at = unpacker.size() - 1; at >= 0; --at) {
      unpacker.seek(at);
      unpacker.unpack(std::span(packed.data() + at, 1));
    }
  };
  std::array<double, 4> pairs = {5, 1, 5, 1};
  bytewise(contiguous(2, float64), std::array<std::int16_t, 4>{4, 7, 6, 0}, pairs,
           {.cast = Cast{Dtype::int16}, .reduction = Reduction::minloc});
  EXPECT_EQ(pairs, (std::array<double, 4>{4, 7, 5, 1}));

  std::array<std::complex<double>, 2> values;
  bytewise(complex128, std::array<std::uint8_t, 8>{0x3c, 0, 0xc0, 0, 0x38, 0, 0x44, 0}, values,
           {.encoding = Encoding::external32, .cast = Cast{Dtype::complex32}});
  EXPECT_EQ(values, (std::array<std::complex<double>, 2>{{{1, -2}, {0.5, 4}}}));
}

TEST(StreamCast, OverflowIsChosen) {
  const std::array<float, 2> memory = {1000, -464};
  std::array<std::uint8_t, 2> packed{};
  pack(float32, 2, memory, packed, {.cast = Cast{Dtype::float8_e4m3fn}});
  EXPECT_EQ(packed, (std::array<std::uint8_t, 2>{0x7e, 0xfe}));
  pack(float32, 2, memory, packed, {.cast = Cast{Dtype::float8_e4m3fn, Overflow::nan}});
  EXPECT_EQ(packed, (std::array<std::uint8_t, 2>{0x7f, 0xfe}));
  const Options strict{.cast = Cast{Dtype::float8_e4m3fn, Overflow::error}};
  EXPECT_REFUSED(pack(float32, 2, memory, packed, strict), value, "1000 at byte 0");
}

TEST(StreamCast, AContainerOfOtherNumbersIsRefused) {
  std::array<double, 2> doubles = {1, 2};
  std::array<std::byte, 32> packed{};
  const char* const words = "the datatype has float32, but the container holds float64";
  const Options halves{.cast = Cast{Dtype::float16}};
  EXPECT_REFUSED(pack(float32, 2, doubles, packed, halves), invalid_argument, words);
  EXPECT_REFUSED(Packer(float32, 2, Memory(doubles, 4), {.encoding = Encoding::external32}),
                 invalid_argument, words);
  EXPECT_REFUSED(unpack(complex64, packed, doubles, {.reduction = Reduction::sum}),
                 invalid_argument, words);
  EXPECT_EQ(pack(float32, 2, doubles, packed), 8);
  EXPECT_EQ(pack(float32, 2, std::as_bytes(std::span(doubles)), packed, halves), 4);
  EXPECT_EQ(pack(complex128, doubles, packed, {.encoding = Encoding::swapped}), 16);
  const std::array<std::uint16_t, 1> bits = {0x3f80};
  EXPECT_EQ(pack(bfloat16, bits, packed, halves), 2);
}

TEST(StreamCast, Refusals) {
  std::array<std::int32_t, 8> memory = {1, 2, 40000};
  std::array<std::byte, 64> packed{};
  const Options halves{.encoding = Encoding::swapped, .cast = Cast{Dtype::int16}};
  EXPECT_REFUSED(pack(int32, 4, memory, packed, halves), value,
                 "the int32 40000 at byte 4 of the stream (element 2) does not fit int16");
  EXPECT_REFUSED(pack(parse("struct([1, 1], [0, 4], [int32, float32])"), memory, packed, halves),
                 invalid_argument, "has int32 and float32");
  EXPECT_REFUSED(pack(byte, memory, packed, halves), invalid_argument, "byte is no dtype");
  EXPECT_REFUSED(pack(complex64, memory, packed, halves), invalid_argument, "complex64 to int16");
  EXPECT_REFUSED(pack(int32, memory, packed, {.cast = Cast{Dtype::int4}}), invalid_argument,
                 "whole bytes");
  const Cast small{.stream = Dtype::float32, .memory = Dtype::float8_e5m2};
  EXPECT_REFUSED(pack(int32, memory, packed, {.cast = small}), invalid_argument, "can't hold");
  EXPECT_REFUSED(unpack(uint8, packed, memory, {.cast = small, .reduction = Reduction::sum}),
                 invalid_argument, "would combine uint8");
  EXPECT_REFUSED(pack(byte, 17, memory, packed, {.cast = small}), out_of_bounds, "68");
  EXPECT_REFUSED(packed_size(byte, INT64_MAX / 2, {.cast = small}), overflow, "");

  Unpacker unpacker(byte, 2, std::as_writable_bytes(std::span(memory)), {.cast = small});
  std::array<iovec, 1> batch{};
  EXPECT_REFUSED(unpacker.segments(batch), invalid_argument, "cast");
  unpacker.unpack(packed);
  unpacker.seek(1);
  EXPECT_REFUSED(unpacker.unpack(packed), invalid_argument, "");
}

TEST(Refusals, AreForeseenInEachDirection) {
  using detail::Direction;
  using detail::may_refuse_values;
  const Options narrowing{.cast = Cast{Dtype::int16}};
  EXPECT_TRUE(may_refuse_values(Direction::pack, int32, narrowing));
  EXPECT_FALSE(may_refuse_values(Direction::unpack, int32, narrowing));
  EXPECT_FALSE(may_refuse_values(Direction::pack, long_, {.encoding = Encoding::swapped}));

  const Options external32{.encoding = Encoding::external32};
  for (const Basic basic : support::all_basics()) {
    const Datatype type(basic);
    SCOPED_TRACE(name(basic));
    Buffer memory(32, std::byte{0x7f});
    Buffer packed(32);
    EXPECT_EQ(
        may_refuse_values(Direction::pack, type, external32),
        support::refusal([&] { pack(type, 1, memory, packed, external32); }).code.has_value());
    // The largest binary128, which is a `long double` where that has as many digits.
    if (LDBL_MANT_DIG == 113) continue;
    std::ranges::fill(packed, std::byte{0xff});
    packed[0] = std::byte{0x7f};
    packed[1] = std::byte{0xfe};
    EXPECT_EQ(
        may_refuse_values(Direction::unpack, type, external32),
        support::refusal([&] { unpack(type, 1, packed, memory, external32); }).code.has_value());
  }
}

}  // namespace
}  // namespace stridepack::numbers
