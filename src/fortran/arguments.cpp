#include "fortran/arguments.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

#include "base/fail.hpp"
#include "c/mpi/collective.hpp"
#include "stridepack/view_copy.hpp"

namespace stridepack::fortran {
namespace {

using detail::fail;

/// Calls `visit` with each number that a view depends on.
template <class Visit>
void for_each_number(std::span<const Array> arrays, const Visit& visit) {
  for (const Array array : arrays) {
    visit(reinterpret_cast<std::intptr_t>(array->base_addr));
    visit(static_cast<std::intptr_t>(array->elem_len));
    visit(array->type);
    visit(array->rank);
    for (const CFI_dim_t& dim : std::span(&array->dim[0], array->rank)) {
      visit(dim.extent);
      visit(dim.sm);
    }
  }
}

bool is_integer(Array array) {
  const auto dtype = dtype_of(array);
  return dtype >= Dtype::int8 && dtype <= Dtype::int64;
}

}  // namespace

std::optional<Dtype> dtype_of(Array array) {
  constexpr auto dtypes = std::to_array<std::pair<CFI_type_t, Dtype>>({
      {CFI_type_int8_t, Dtype::int8},
      {CFI_type_int16_t, Dtype::int16},
      {CFI_type_int32_t, Dtype::int32},
      {CFI_type_int64_t, Dtype::int64},
      {CFI_type_float, Dtype::float32},
      {CFI_type_double, Dtype::float64},
      {CFI_type_float_Complex, Dtype::complex64},
      {CFI_type_double_Complex, Dtype::complex128},
  });
  for (const auto& [type, dtype] : dtypes) {
    if (array->type == type) return dtype;
  }
  return std::nullopt;
}

bool same_type(Array a, Array b) { return a->type == b->type && a->elem_len == b->elem_len; }

View view_of(Array array, const char* what, std::vector<int> order) {
  Shape shape;
  Shape strides;
  for (const CFI_dim_t& dim : std::span(&array->dim[0], array->rank)) {
    // gfortran gives an empty range, such as 3:0, a negative extent.
    shape.push_back(std::max<CFI_index_t>(dim.extent, 0));
    strides.push_back(dim.sm);
  }
  if (array->base_addr == nullptr && std::ranges::count(shape, 0) == 0) {
    fail(ErrorCode::invalid_argument, "{} is not allocated", what);
  }
  if (!shape.empty() && array->dim[array->rank - 1].extent == -1 &&
      std::ranges::count(shape, 0) == 1) {
    fail(ErrorCode::invalid_argument,
         "{} is an assumed-size array, whose size is unknown: pass a section, such as a(:, 1:n); "
         "if its last range is the empty n+2:n, which looks the same, give 1:0",
         what);
  }
  const std::optional<Dtype> dtype = dtype_of(array);
  if (!dtype) {
    shape.push_back(static_cast<std::int64_t>(array->elem_len));
    strides.push_back(1);
  }
  const Layout layout =
      Layout::in_bytes(dtype.value_or(Dtype::uint8), std::move(shape), std::move(strides));
  if (order.empty()) return {unchecked(array->base_addr), layout};
  if (!dtype) order.push_back(array->rank);
  return {unchecked(array->base_addr), layout.permute(order)};
}

std::vector<std::int64_t> integers_of(Array array, const char* what) {
  if (!is_integer(array)) fail(ErrorCode::invalid_argument, "{} must hold integers", what);
  const View given = view_of(array, what);
  std::vector<std::int64_t> values(given.elements());
  pack(given.transpose(), values, Dtype::int64);
  return values;
}

bool logical_of(Array scalar, const char* what) {
  if (scalar->rank != 0 || dtype_of(scalar) || scalar->type == CFI_type_char) {
    fail(ErrorCode::invalid_argument, "{} must be .true. or .false.", what);
  }
  const std::span bytes(static_cast<const char*>(scalar->base_addr), scalar->elem_len);
  return std::ranges::any_of(bytes, [](char byte) { return byte != 0; });
}

MPI_Comm comm_of(Array comm) {
  if (comm->rank != 0 || comm->elem_len != sizeof(MPI_Fint) ||
      (!is_integer(comm) && comm->type != CFI_type_struct)) {
    fail(ErrorCode::invalid_argument, "comm must be a type(MPI_Comm) or an integer");
  }
  return c::comm_of(*static_cast<const MPI_Fint*>(comm->base_addr));
}

bool RecentViews::Entry::holds(std::span<const Array> arrays) const {
  std::size_t at = 0;
  bool same = true;
  for_each_number(arrays, [&](std::intptr_t number) {
    same = same && at < descriptors.size() && descriptors[at] == number;
    ++at;
  });
  return same && at == descriptors.size();
}

const std::vector<View>& RecentViews::of(std::span<const Array> arrays, const char* what) {
  const auto make = [&] {
    Entry fresh;
    for_each_number(arrays, [&](std::intptr_t number) { fresh.descriptors.push_back(number); });
    for (const Array array : arrays) fresh.views.push_back(view_of(array, what, order_));
    return fresh;
  };
  return entries_.get([&](const Entry& each) { return each.holds(arrays); }, make).views;
}

void report(stridepack_status status, int* stat, Array errmsg) {
  if (stat != nullptr) *stat = status;
  if (status == STRIDEPACK_OK) return;
  const std::string_view message = stridepack_last_error();
  if (stat == nullptr) {
    std::fprintf(stderr, "stridepack: %s\n", stridepack_last_error());
    std::exit(EXIT_FAILURE);  // NOLINT(concurrency-mt-unsafe): as ERROR STOP does
  }
  if (errmsg == nullptr) return;
  std::memset(errmsg->base_addr, ' ', errmsg->elem_len);
  message.copy(static_cast<char*>(errmsg->base_addr), errmsg->elem_len);
}

}  // namespace stridepack::fortran
