// Halos, for Fortran.
#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include "c/mpi/collective.hpp"
#include "fortran/steps.hpp"
#include "stridepack/mpi_halo.hpp"

// Fortran has no list of arrays, so a procedure takes up to 16 optional ones.
#define STRIDEPACK_ARRAYS(Type)                                                              \
  Type a1, Type a2, Type a3, Type a4, Type a5, Type a6, Type a7, Type a8, Type a9, Type a10, \
      Type a11, Type a12, Type a13, Type a14, Type a15, Type a16

namespace stridepack::fortran {
namespace {

using detail::fail;
using HaloSteps = Steps<mpi::Halo>;

/// Those of the optional arrays that are present.
class Present {
 public:
  explicit Present(const std::array<Array, 16>& arrays) {
    for (const Array array : arrays) {
      if (array != nullptr) arrays_[size_++] = array;
    }
  }
  [[nodiscard]] std::span<const Array> arrays() const { return {arrays_.data(), size_}; }

 private:
  std::array<Array, 16> arrays_{};
  std::size_t size_ = 0;
};

/// An option is for all fields if its rank is under `rank`. Otherwise its last axis counts them.
std::vector<std::int64_t> for_field(Array option, int rank, std::size_t field, std::size_t fields,
                                    const char* what) {
  if (option == nullptr) return {};
  std::vector<std::int64_t> values = integers_of(option, what);
  if (option->rank < rank) return values;
  if (const CFI_index_t given = option->dim[option->rank - 1].extent;
      std::cmp_not_equal(given, fields)) {
    fail(ErrorCode::invalid_argument, "{} is for {} arrays, but there are {}", what, given, fields);
  }
  const std::size_t each = values.size() / fields;
  const auto own = std::span(values).subspan(field * each, each);
  return {own.begin(), own.end()};
}

Widths widths_of(Array width, std::size_t field, std::size_t fields) {
  const std::vector<std::int64_t> values = for_field(width, 3, field, fields, "width");
  if (width->rank < 2) return std::vector<Width>(values.begin(), values.end());
  if (width->rank > 3 || width->dim[0].extent != 2) {
    fail(ErrorCode::invalid_argument,
         "width must be a scalar, or have the shape (ndims), (2, ndims) or (2, ndims, arrays)");
  }
  std::vector<Width> sides;
  for (std::size_t i = 0; i < values.size(); i += 2) sides.emplace_back(values[i], values[i + 1]);
  return sides;
}

/// From 1-based to 0-based, where 0 is none.
std::optional<int> index_of(std::int64_t index, int most, const char* what) {
  if (index < 0 || index > most) {
    fail(ErrorCode::invalid_argument, "{} holds {}, which is not from 0 to {}", what, index, most);
  }
  return index != 0 ? std::optional(static_cast<int>(index) - 1) : std::nullopt;
}

std::vector<Field> fields_of(std::span<const Array> arrays, int dimensions, Array width, Array axes,
                             Array staggered) {
  std::vector<Field> fields;
  for (const Array array : arrays) {
    const std::size_t i = fields.size();
    FieldOptions& options = fields.emplace_back(view_of(array, "an array")).options;
    if (width != nullptr) options.width = widths_of(width, i, arrays.size());
    for (const std::int64_t axis : for_field(axes, 2, i, arrays.size(), "axes")) {
      options.axes.push_back(index_of(axis, array->rank, "axes"));
    }
    if (options.axes.empty() && array->rank < dimensions) {
      fail(ErrorCode::invalid_argument,
           "array {} has rank {} on a grid of {} dimensions, so it needs axes", i + 1,
           int{array->rank}, dimensions);
    }
    for (const std::int64_t given : for_field(staggered, 1, i, arrays.size(), "staggered")) {
      if (const auto d = index_of(given, dimensions, "staggered")) options.staggered.push_back(*d);
    }
  }
  return fields;
}

/// Calls `take` with the halo and the views of the arrays.
template <class Take>
void step(HaloSteps* const* handle, const Present& present, int* stat, Array errmsg,
          const Take& take) {
  guarded(stat, errmsg, [&] {
    HaloSteps& steps = steps_of(handle);
    std::invoke(take, steps.plan, steps.written.of(present.arrays(), "an array"));
  });
}

}  // namespace

extern "C" {

STRIDEPACK_API void stridepack_f_halo_create(HaloSteps** handle, Array comm,
                                             STRIDEPACK_ARRAYS(Array), Array width, Array corners,
                                             Array axes, Array staggered, int* stat, Array errmsg) {
  guarded(stat, errmsg, [&] {
    const Present present({STRIDEPACK_ARRAYS()});
    HaloOptions options;
    const std::vector<Field> fields = c::on_every_rank(comm_of(comm), [&] {
      if (corners != nullptr) options.corners = logical_of(corners, "corners");
      return fields_of(present.arrays(), c::dimensions_of(comm_of(comm)), width, axes, staggered);
    });
    replace(handle, new HaloSteps{{comm_of(comm), fields, options}});
  });
}

STRIDEPACK_API void stridepack_f_halo_exchange(HaloSteps* const* handle, STRIDEPACK_ARRAYS(Array),
                                               int* stat, Array errmsg) {
  step(handle, Present({STRIDEPACK_ARRAYS()}), stat, errmsg, &mpi::Halo::exchange);
}

STRIDEPACK_API void stridepack_f_halo_accumulate(HaloSteps* const* handle, STRIDEPACK_ARRAYS(Array),
                                                 const int* reduction, int* stat, Array errmsg) {
  const Present present({STRIDEPACK_ARRAYS()});
  step(handle, present, stat, errmsg, [&](mpi::Halo& halo, const Views& views) {
    if (!std::ranges::all_of(present.arrays(), [](Array a) { return dtype_of(a).has_value(); })) {
      fail(ErrorCode::invalid_argument,
           "only integers, and reals and complex numbers of kinds 4 and 8, are accumulated");
    }
    halo.accumulate(views, reduction != nullptr ? c::reduction_of(*reduction) : Reduction::sum);
  });
}

STRIDEPACK_API void stridepack_f_halo_start(HaloSteps* const* handle, STRIDEPACK_ARRAYS(Array),
                                            int* stat, Array errmsg) {
  step(handle, Present({STRIDEPACK_ARRAYS()}), stat, errmsg, &mpi::Halo::start);
}

STRIDEPACK_API void stridepack_f_halo_wait(HaloSteps* const* handle, STRIDEPACK_ARRAYS(Array),
                                           int* stat, Array errmsg) {
  step(handle, Present({STRIDEPACK_ARRAYS()}), stat, errmsg, &mpi::Halo::wait);
}

STRIDEPACK_API void stridepack_f_halo_free(HaloSteps** handle, int* stat, Array errmsg) {
  guarded(stat, errmsg, [&] { replace(handle); });
}

}  // extern "C"

}  // namespace stridepack::fortran
