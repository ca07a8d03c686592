#include "stridepack/picture.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "picture/memory_map.hpp"
#include "stridepack/constructors.hpp"
#include "stridepack/notation.hpp"
#include "support/errors.hpp"
#include "support/random.hpp"
#include "support/random_type.hpp"
#include "support/typemap.hpp"

namespace stridepack {
namespace {

using detail::MemoryMap;

/// The numbers in the cells, row by row, with "|" between rows.
std::string numbers_in(const std::string& svg) {
  std::string numbers;
  std::string row;
  const std::size_t end = svg.find("</g>");
  for (std::size_t at = svg.find("<g "); (at = svg.find(" y=\"", at)) < end; ++at) {
    const std::string y = svg.substr(at, svg.find('"', at + 4) - at);
    const std::size_t text = svg.find('>', at) + 1;
    if (!row.empty()) numbers += y == row ? ' ' : '|';
    numbers += svg.substr(text, svg.find('<', text) - text);
    row = y;
  }
  return numbers;
}

TEST(Picture, NumbersCellsInPackedOrder) {
  EXPECT_EQ(numbers_in(to_svg(parse("vector(3, 2, 5, float64)"))), "0 1|2 3|4 5");
  EXPECT_EQ(numbers_in(to_svg(parse("resized(0, 4, vector(3, 1, 4, int32))"), 4)),
            "0 3 6 9|1 4 7 10|2 5 8 11");
  EXPECT_EQ(numbers_in(to_svg(parse("vector(4, 1, -1, int16)"))), "3 2 1 0");
  const std::string overlapping = to_svg(parse("vector(2, 3, 2, int16)"));
  EXPECT_EQ(numbers_in(overlapping), "0 1 2,3 4 5");
  EXPECT_NE(overlapping.find("more than once"), std::string::npos);
}

TEST(Picture, CellsHoldWhatTheTypemapPutsThere) {
  support::Random random(3);
  for (int trial = 0; trial < 1000; ++trial) {
    const Datatype type = support::random_type(random);
    const std::int64_t count = random.between(1, 3);
    if (type.size() > 20'000) continue;
    SCOPED_TRACE(to_string(type));
    const MemoryMap map = detail::map_memory(type, count);
    ASSERT_TRUE(map.exact);
    std::vector<MemoryMap::Cell> cells(map.cells.size());
    std::int64_t position = 0;
    for (const auto& [basic, start] : support::expand(contiguous(count, type)).entries) {
      for (std::int64_t i = 0; i < support::size_of(basic); ++i, ++position) {
        const auto at = start + i - map.first_offset;
        ASSERT_TRUE(at >= 0 && at < map.span_bytes);
        const auto row = static_cast<int>(at / map.row_bytes / map.cell_rows);
        const auto column = static_cast<int>(at % map.row_bytes / map.cell_bytes);
        MemoryMap::Cell& cell = cells.at(row * map.columns + column);
        if (cell.used_bytes++ == 0) cell.first = position;
        cell.place_sum +=
            (static_cast<double>(position) + 0.5) / static_cast<double>(count * type.size());
      }
    }
    detail::Int128 room = 0;
    for (int i = 0; i < std::ssize(cells); ++i) {
      ASSERT_EQ(map.cells[i].used_bytes, cells[i].used_bytes);
      ASSERT_EQ(map.cells[i].first, cells[i].first);
      ASSERT_NEAR(map.cells[i].place_sum, cells[i].place_sum, 1e-6);
      room += map.room(i / map.columns, i % map.columns);
    }
    ASSERT_TRUE(room == map.span_bytes);
  }
}

TEST(Picture, AHugeTransposeIsEstimatedColumnByColumn) {
  const MemoryMap map = detail::map_memory(parse("region(100000, 1, 100000, 100000, int32)"), 1);
  ASSERT_FALSE(map.exact);
  ASSERT_TRUE(map.row_bytes == 400'000);
  for (int i = 0; i < std::ssize(map.cells); ++i) {
    const auto used = static_cast<double>(map.cells[i].used_bytes);
    const int column = i % map.columns;
    ASSERT_NEAR(used / static_cast<double>(map.room(i / map.columns, column)), 1, 0.3);
    ASSERT_NEAR(map.cells[i].place_sum / used, (column + 0.5) / map.columns, 0.01);
  }
}

TEST(Picture, StaysSmall) {
  for (const char* text : {
           "contiguous(9223372036854775807, byte)",
           "hvector(2, 1, -9223372036854775000, int64)",
           "hindexed([1, 1], [-9223372036854775807, -5], byte)",
           "resized(-9223372036854775808, 9223372036854775807, byte)",
           "vector(1000000000000, 1, 0, int32)",
           "contiguous(3, region(72, 1, 24, 72, byte))",
           "contiguous(0, byte)",
       }) {
    const std::string svg = to_svg(parse(text));
    EXPECT_LT(svg.size(), 200'000U) << text;
    EXPECT_TRUE(svg.starts_with("<svg ") && svg.ends_with("</svg>\n")) << text;
  }
  EXPECT_REFUSED(to_svg(byte, -1), invalid_argument, "negative");
}

TEST(Picture, HoldsNoneOfTheUsersWords) {
  EXPECT_EQ(to_svg(parse("script = int8; /* </text><script>&x; */ script")), to_svg(int8));
}

}  // namespace
}  // namespace stridepack
