#include <array>
#include <cstdint>
#include <vector>

#include "c/handles.hpp"

namespace {

using Numbers = std::vector<int16_t>;

Numbers packed_from(const stridepack_view* view) {
  Numbers numbers(12);
  int64_t bytes = 0;
  EXPECT_EQ(stridepack_view_pack(view, numbers.data(), 24, "int16", nullptr, &bytes),
            STRIDEPACK_OK);
  numbers.resize(bytes / 2);
  return numbers;
}

TEST(CViews, AreCutAndPacked) {
  const std::array<int32_t, 6> cells = {1, 2, 3, 4, 5, 6};
  const int64_t shape[] = {2, 3};
  View matrix;
  View part;
  ASSERT_OK(
      stridepack_view_create_const(readable(cells), "int32", 2, shape, nullptr, matrix.out()));
  const int axes[] = {1, 0};
  ASSERT_OK(stridepack_view_permute(matrix, axes, part.out()));
  EXPECT_EQ(packed_from(part), (Numbers{1, 4, 2, 5, 3, 6}));
  ASSERT_OK(stridepack_view_slice(matrix, 1, INT64_MAX, INT64_MIN, -2, part.out()));
  EXPECT_EQ(packed_from(part), (Numbers{3, 1, 6, 4}));
  const int64_t starts[] = {1, 1};
  const int64_t box[] = {1, 2};
  ASSERT_OK(stridepack_view_region(matrix, starts, box, part.out()));
  EXPECT_EQ(packed_from(part), (Numbers{5, 6}));

  Type column;
  std::array<int32_t, 2> packed{};
  ASSERT_OK(stridepack_view_select(matrix, 1, -1, part.out()));
  ASSERT_OK(stridepack_view_datatype(part, column.out()));
  ASSERT_OK(stridepack_pack(column, 1, readable(cells), packed.data(), 8, nullptr, nullptr));
  EXPECT_EQ(packed, (std::array{3, 6}));
  EXPECT_FAILS(stridepack_view_copy(part, part, nullptr), INVALID_ARGUMENT, "read-only");
}

TEST(CViews, AreCopiedWithACast) {
  std::array<double, 2> wide{};
  std::array<float, 3> narrow{};
  const int64_t length = 2;
  const int64_t stride = 8;
  View from;
  View to;
  ASSERT_OK(stridepack_view_create(writable(wide), "float64", 1, &length, nullptr, from.out()));
  ASSERT_OK(stridepack_view_create(writable(narrow), "float32", 1, &length, &stride, to.out()));
  const Numbers numbers = {7, -8};
  ASSERT_OK(stridepack_view_unpack(numbers.data(), 4, from, "int16", nullptr, nullptr));
  ASSERT_OK(stridepack_view_copy(from, to, nullptr));
  EXPECT_EQ(narrow, (std::array{7.0F, 0.0F, -8.0F}));
  wide[1] = 1e300;
  const stridepack_copy_options strict = {STRIDEPACK_OVERFLOW_ERROR, 0};
  EXPECT_FAILS(stridepack_view_copy(from, to, &strict), VALUE, "float32");
}

TEST(CViews, RefuseBadArguments) {
  std::array<float, 3> cells{};
  const int64_t length = 4;
  View view;
  const auto create = [&](stridepack_memory memory, const char* dtype, const int64_t* shape) {
    return stridepack_view_create(memory, dtype, 1, shape, nullptr, view.out());
  };
  EXPECT_FAILS(create(writable(cells), "float32", &length), OUT_OF_BOUNDS, "12 bytes");
  EXPECT_FAILS(create(writable(cells), "flaot32", &length), INVALID_ARGUMENT, "float32");
  EXPECT_FAILS(create(writable(cells), nullptr, &length), INVALID_ARGUMENT, "dtype is null");
  EXPECT_FAILS(create(writable(cells), "int8", nullptr), INVALID_ARGUMENT, "shape is null");
  EXPECT_FAILS(create({nullptr, 0, 0, true}, "int8", &length), INVALID_ARGUMENT, "data is null");
  EXPECT_FAILS(stridepack_view_copy(nullptr, nullptr, nullptr), INVALID_ARGUMENT, "is null");
}

}  // namespace
