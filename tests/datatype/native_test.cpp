// Datatypes and lists made from C++ types and containers.
#include <gtest/gtest.h>

#include <array>
#include <complex>
#include <cstddef>
#include <set>
#include <vector>

#include "stridepack/stridepack.hpp"
#include "support/errors.hpp"
#include "support/random.hpp"
#include "support/typemap.hpp"

namespace {

struct Point {
  float x;
  float y;
};

struct Particle {
  char tag;
  double position[3];
  std::int32_t id;
  std::array<Point, 2> corners;
  bool alive;
};

}  // namespace

template <>
struct stridepack::Describe<Point> {
  static Datatype type() { return struct_of(&Point::x, &Point::y); }
};

namespace stridepack::support {
namespace {

using Entries = std::vector<Typemap::Entry>;
using Numbers = std::vector<std::int64_t>;

TEST(Of, MapsScalars) {
  enum class Small : std::uint16_t {};
  const std::pair<Datatype, Basic> cases[] = {
      {of<signed char>(), Basic::int8},
      {of<unsigned char>(), Basic::uint8},
      {of<std::int16_t>(), Basic::int16},
      {of<Small>(), Basic::uint16},
      {of<const std::int32_t>(), Basic::int32},
      {of<char32_t>(), Basic::uint32},
      {of<long long>(), Basic::int64},
      {of<std::uint64_t>(), Basic::uint64},
      {of<bool>(), Basic::bool_},
      {of<char>(), Basic::char_},
      {of<wchar_t>(), Basic::wchar},
      {of<std::byte>(), Basic::byte},
      {of<float>(), Basic::float32},
      {of<double>(), Basic::float64},
      {of<long double>(), Basic::long_double},
      {of<std::complex<float>>(), Basic::complex64},
      {of<std::complex<double>>(), Basic::complex128},
      {of<std::complex<long double>>(), Basic::long_double_complex},
  };
  for (const auto& [type, basic] : cases) EXPECT_EQ(name(type.basic()), name(basic));
}

TEST(Of, MapsArraysAndDescribedStructs) {
  EXPECT_EQ(expand(of<std::int16_t[2][3]>()).entries, expand(contiguous(6, int16)).entries);
  EXPECT_EQ(expand(of<const Point[2]>()).entries, expand(contiguous(4, float32)).entries);
  EXPECT_EQ((of<std::array<Point, 5>>().extent()), sizeof(std::array<Point, 5>));
}

TEST(StructOf, TakesMembersInTheOrderGiven) {
  const Datatype type = struct_of(&Particle::id, &Particle::position, &Particle::tag);
  const std::int64_t position = offsetof(Particle, position);
  EXPECT_EQ(expand(type).entries, (Entries{{Basic::int32, offsetof(Particle, id)},
                                           {Basic::float64, position},
                                           {Basic::float64, position + 8},
                                           {Basic::float64, position + 16},
                                           {Basic::char_, 0}}));
}

TEST(StructOf, SpansTheWholeStruct) {
  const Datatype type = struct_of(&Particle::corners);
  EXPECT_EQ(type.lb(), 0);
  EXPECT_EQ(type.extent(), sizeof(Particle));
  EXPECT_EQ(type.true_lb(), offsetof(Particle, corners));
  EXPECT_EQ(type.size(), 4 * sizeof(float));
}

TEST(StructOf, FindsInheritedMembers) {
  struct Mass {
    double mass;
  };
  struct Body : Mass, Point {
    Body() = delete;
    std::int32_t id;
  };
  const Datatype type = struct_of<Body>(&Body::y, &Body::id, &Body::mass);
  EXPECT_EQ(expand(type).entries,
            (Entries{{Basic::float32, 12}, {Basic::int32, 16}, {Basic::float64, 0}}));
  EXPECT_EQ(type.extent(), sizeof(Body));
}

TEST(Integers, ConvertFromContainers) {
  const short shorts[] = {3, -1, 3};
  EXPECT_EQ(Integers(shorts).to_vector(), (Numbers{3, -1, 3}));
  EXPECT_EQ(Integers(std::set<unsigned>{4000000000, 1}).to_vector(), (Numbers{1, 4000000000}));
  EXPECT_EQ(Integers(std::vector<std::uint64_t>{INT64_MAX}).to_vector(), Numbers{INT64_MAX});
  EXPECT_TRUE(Integers().empty());
  const std::size_t three = 3;
  EXPECT_EQ((Integers{three, -1, short{2}}).to_vector(), (Numbers{3, -1, 2}));
  EXPECT_REFUSED((Integers{0, UINT64_MAX}), overflow, "18446744073709551615");
  EXPECT_REFUSED(Integers(std::vector<std::uint64_t>{0, UINT64_MAX}), overflow,
                 "18446744073709551615");
}

TEST(Integers, KeepTheirValuesAsTheyWiden) {
  for (int seed = 0; seed < 2000; ++seed) {
    Random random(seed);
    Numbers values;
    Integers list;
    bool uniform = true;
    bool narrow = true;
    for (std::int64_t i = random.between(1, 6); i > 0; --i) {
      const std::int64_t value =
          !values.empty() && random.one_in(2)
              ? values.back()
              : random.pick<std::int64_t>({0, -1, INT32_MAX, INT32_MIN, INT32_MAX + 1L, INT64_MIN});
      const Integers shorter = list;
      values.push_back(value);
      list.push_back(value);
      uniform = uniform && value == values.front();
      narrow = narrow && value >= INT32_MIN && value <= INT32_MAX;
      ASSERT_EQ(list.to_vector(), values);
      ASSERT_EQ(list.uniform(), uniform);
      ASSERT_EQ(list.narrow(), narrow);
      ASSERT_TRUE(list == Integers(values));
      ASSERT_FALSE(list == shorter);
    }
    values.back() ^= 1;
    ASSERT_FALSE(list == Integers(values));
  }
}

}  // namespace
}  // namespace stridepack::support
