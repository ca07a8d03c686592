#include "stridepack/notation.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "stridepack/constructors.hpp"
#include "stridepack/error.hpp"
#include "support/random.hpp"
#include "support/random_type.hpp"

namespace stridepack {
namespace {

using namespace std::string_literals;

bool same(const Datatype& a, const Datatype& b);

bool same(const std::vector<Datatype>& a, const std::vector<Datatype>& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) { return same(x, y); });
}

template <class Value>
bool same(const Value& a, const Value& b) {
  return a == b;
}

/// Compares constructors and arguments without the printer.
bool same(const Datatype& a, const Datatype& b) {
  if (a.constructor() != b.constructor()) return false;
  if (a.constructor() == Constructor::predefined) return a.basic() == b.basic();
  return std::ranges::equal(a.arguments(), b.arguments(), [](const Argument& x, const Argument& y) {
    return std::visit([&]<class T>(const T& value) { return same(value, std::get<T>(y)); }, x);
  });
}

void expect_spelling(const std::string& text, const Datatype& type) {
  EXPECT_EQ(to_string(type), text);
  EXPECT_TRUE(same(parse(text), type)) << text;
}

void expect_refused(std::string_view text, std::string_view part,
                    ErrorCode code = ErrorCode::syntax) {
  SCOPED_TRACE(text.substr(0, 80));
  try {
    parse(text);
    ADD_FAILURE() << "accepted";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code);
    EXPECT_NE(std::string_view(error.what()).find(part), std::string_view::npos) << error.what();
  }
}

std::string repeated(std::string_view text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

TEST(Notation, SpellsEveryPredefinedType) {
  for (const Basic basic : support::all_basics()) {
    expect_spelling(std::string(name(basic)), Datatype(basic));
  }
}

TEST(Notation, SpellsEveryConstructor) {
  expect_spelling("contiguous(3, bool)", contiguous(3, bool_));
  expect_spelling("vector(4, 2, -3, int8)", vector(4, 2, -3, int8));
  expect_spelling("hvector(4, 2, 9, int32)", hvector(4, 2, 9, int32));
  expect_spelling("indexed([1, 2], [7, 3], char)", indexed({1, 2}, {7, 3}, char_));
  expect_spelling("hindexed([], [], long)", hindexed({}, {}, long_));
  expect_spelling("indexed_block(2, [5, 5], byte)", indexed_block(2, {5, 5}, byte));
  expect_spelling("hindexed_block(1, [-1], wchar)", hindexed_block(1, {-1}, wchar));
  expect_spelling("struct([1, 2], [0, 8], [char, contiguous(2, float64)])",
                  structure({1, 2}, {0, 8}, {char_, contiguous(2, float64)}));
  expect_spelling("subarray([6, 5], [4, 3], [2, 1], c, float32)",
                  subarray({6, 5}, {4, 3}, {2, 1}, Order::c, float32));
  expect_spelling(
      "darray(6, 5, [7, 8, 9], [block, cyclic, none], [default, 2, default], [2, 3, 1], fortran, "
      "int16)",
      darray(6, 5, {7, 8, 9}, {Distribution::block, Distribution::cyclic, Distribution::none},
             {default_darg, 2, default_darg}, {2, 3, 1}, Order::fortran, int16));
  expect_spelling("region(2, 30, 4, 5, uint8)", region(2, 30, 4, 5, uint8));
  expect_spelling("resized(-9223372036854775808, 9223372036854775807, byte)",
                  resized(INT64_MIN, INT64_MAX, byte));
  expect_spelling("resized(0, 16, indexed([1, 2], [0, 2], int32))",
                  masked({true, false, true, true}, int32));
}

TEST(Notation, RandomTypesRoundTrip) {
  support::Random random(2024);
  for (int i = 0; i < 3000; ++i) {
    const Datatype type = support::random_type(random);
    const std::string text = to_string(type);
    const Datatype parsed = parse(text);
    ASSERT_TRUE(same(parsed, type)) << text;
    ASSERT_EQ(to_string(parsed), text);
  }
}

TEST(Notation, SharedTypesPrintOnce) {
  const Datatype pair = contiguous(2, int8);
  expect_spelling("t1 = contiguous(2, int8); struct([1, 1], [0, 4], [t1, contiguous(3, t1)])",
                  structure({1, 1}, {0, 4}, {pair, contiguous(3, pair)}));

  Datatype doubled = byte;
  for (int i = 0; i < 40; ++i) {
    doubled = structure({1, 1}, {0, doubled.extent()}, {doubled, doubled});
  }
  const std::string text = to_string(doubled);
  EXPECT_LT(text.size(), 40U * 64);
  EXPECT_EQ(parse(text).size(), std::int64_t{1} << 40);
  EXPECT_EQ(to_string(parse(text)), text);
}

TEST(Notation, NamesMayBeArgumentWords) {
  EXPECT_TRUE(same(parse("C = int8; block = subarray([4], [2], [1], c, c); Block"),
                   subarray({4}, {2}, {1}, Order::c, int8)));
}

TEST(Notation, ReadsTextAsPeopleSaveIt) {
  const Datatype expected = indexed({1, 16}, {-4, 0}, float64);
  for (const char* text : {
           "indexed([1,16],[-4,0],float64)",
           "\uFEFFindexed([1, 16], [-4, 0], float64)\r\n",
           "\tINDEXED (\r\n\t[1, 16,],\r\n\t[-4, 0,],\r\n\tFloat64,\r\n) ;\r\n",
           "# caf\xE9 (Latin-1)\rindexed([1, # first\r16], [-4, 0], float64) # no line end",
           "indexed([+1, 0x10], [-0X4, -0], float64);",
           "indexed([1,\u00A016],\u202F[\u22124, 0],\u200B float64)",
           "indexed([1, 16], [\u20134, 0], float64)",
           "real = float64;\nREAL_ROWS = indexed([1, 16], [-4, 0], real);\nreal_rows\n",
       }) {
    EXPECT_TRUE(same(parse(text), expected)) << text;
  }
}

TEST(Notation, ErrorsGiveLineAndColumn) {
  expect_refused("", "line 1, column 1: expected a type");
  expect_refused("contiguous(2,\n  oops)", "line 2, column 3: unknown name 'oops'");
  expect_refused("# one\r\n# two\r\n oops", "line 3, column 2:");
  expect_refused("# one\r oops", "line 2, column 2:");
  expect_refused("\uFEFF\u00A0\u00A0oops", "line 1, column 3:");
}

TEST(Notation, SuggestsNames) {
  expect_refused("contigous(1, byte)", "did you mean 'contiguous'?");
  expect_refused("cell = byte; contiguous(1, cel)", "did you mean 'cell'?");
}

TEST(Notation, WrongArgumentsShowTheSignature) {
  expect_refused("vector(1, 2, int8)", "found 'int8'; the form is vector(count, blocklen, stride");
  expect_refused("contiguous(1, int8, 2)", "the form is contiguous(count, T)");
  expect_refused("contiguous(1, vector(1, 1, 1, int8)", "end of the text; the form is contiguous(");
  expect_refused("indexed([1], 0, int8)", "expected a list, but found '0'");
  expect_refused("indexed([1 2], [0, 4], int8)", "expected ',' or ']', but found '2'");
  expect_refused("indexed([1,, 2], [0, 4], int8)", "expected an integer, but found ','");
  expect_refused("indexed([default], [0], int8)", "expected an integer");
  expect_refused("subarray([2], [1], [0], block, int8)", "expected 'c' or 'fortran'");
  expect_refused("vector", "expected '('");
}

TEST(Notation, RefusesMisusedNames) {
  expect_refused("a = int8; A = int16; a", "'A' is defined twice");
  expect_refused("byte = int16; byte", "'byte' is built in");
  expect_refused("a = contiguous(2, a); a", "unknown name 'a'");
  expect_refused("a = contiguous(1, int8) b = int8; b", "column 25: expected ';'");
  expect_refused("int8; int16", "expected the text to end");
}

TEST(Notation, RefusesDoubtfulNumbers) {
  for (const std::string number : {"1.5", "1e3", "4k", "0x", "0xG"}) {
    expect_refused("contiguous(" + number + ", byte)", "'" + number + "' is not an integer");
  }
  expect_refused("indexed_block(1, [1,024], byte)", "thousands separator");
  for (const std::string number : {"9223372036854775808", "-9223372036854775809",
                                   "18446744073709551617", "0xffffffffffffffff"}) {
    expect_refused("resized(" + number + ", 1, byte)", number, ErrorCode::overflow);
  }
}

TEST(Notation, NamesForeignCharacters) {
  expect_refused("\xFF\xFEi\0n\0t\0"s, "UTF-16");
  expect_refused("#\0 \0\n\0"s, "UTF-16");
  expect_refused("contiguous(2\uFF0C int8)", "column 13: unexpected character U+FF0C");
  expect_refused("int8\x1B", "U+001B");
  expect_refused("contiguous(2,\xA0int8)", "byte 0xa0 is not UTF-8");
  expect_refused("\xE2\x88", "byte 0xe2 is not UTF-8");
}

TEST(Notation, ConstructorErrorsKeepTheirCode) {
  expect_refused("contiguous(2, contiguous(-1, int8))", "column 15: contiguous: the count",
                 ErrorCode::invalid_argument);
  expect_refused("contiguous(4611686018427387904, int32)", "overflows", ErrorCode::overflow);
}

TEST(Notation, LimitsNesting) {
  const auto nested = [](int depth) {
    return repeated("struct([1], [0], [", depth) + "byte" + repeated("])", depth);
  };
  EXPECT_EQ(to_string(parse(nested(max_depth))), nested(max_depth));
  expect_refused(nested(max_depth + 1), "1024", ErrorCode::limit);
  expect_refused(repeated("contiguous(1,", 1'000'000), "1024", ErrorCode::limit);
  expect_refused("deep = " + nested(max_depth) + "; contiguous(1, deep)", "1024", ErrorCode::limit);
}

TEST(Notation, LongListsRoundTrip) {
  Integers displacements;
  for (std::int64_t i = 0; i < 200'000; ++i) displacements.push_back(i * i);
  const Datatype type = indexed_block(1, displacements, byte);
  EXPECT_TRUE(same(parse(to_string(type)), type));
}

TEST(Notation, DamagedTextParsesOrGivesAPosition) {
  constexpr std::string_view intruders = "()[]{},;=#-+*/&!:0 9x_.\n\xE2\xA0";
  support::Random random(7);
  for (int i = 0; i < 3000; ++i) {
    std::string text = to_string(support::random_type(random));
    text.replace(random.between(0, std::ssize(text)), random.between(0, 3), 1,
                 random.pick<char>(intruders));
    // Without a terminator, so that the address sanitizer sees a read past the end.
    const std::vector<char> exact(text.begin(), text.end());
    try {
      const Datatype type = parse({exact.data(), exact.size()});
      ASSERT_TRUE(same(parse(to_string(type)), type)) << text;
    } catch (const Error& error) {
      ASSERT_TRUE(std::string_view(error.what()).starts_with("line ")) << text;
    }
  }
}

}  // namespace
}  // namespace stridepack
