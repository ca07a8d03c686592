// Redistributions, for Fortran.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "c/mpi/collective.hpp"
#include "fortran/steps.hpp"
#include "stridepack/mpi_redistribution.hpp"

namespace stridepack::fortran {
namespace {

using RedistributionSteps = Steps<mpi::Redistribution>;

/// What a rank has, or wants, with the axes of the global array.
struct Side {
  Side(Array array, Array first, Array axes, const std::string& name)
      : order(order_of(axes, array->rank, name + "_axes")),
        view(view_of(array, name.c_str(), order)),
        // Global indices stay as they are, so errors name cells from 1 too.
        origin(integers_of(first, (name + "_origin").c_str())) {
    if (std::ssize(origin) != array->rank) {
      detail::fail(ErrorCode::invalid_argument, "{0}_origin has {1} indices, but {0} has rank {2}",
                   name, origin.size(), int{array->rank});
    }
    origin.resize(view.rank());
  }

  /// The array's axis for each global one, from the global axis for each of the array's.
  static std::vector<int> order_of(Array axes, int rank, const std::string& what) {
    if (axes == nullptr) return {};
    const std::vector<std::int64_t> global = integers_of(axes, what.c_str());
    std::vector<int> inverse(rank);
    for (int axis = 0; axis < rank; ++axis) {
      inverse[axis] = static_cast<int>(std::ranges::find(global, axis + 1) - global.begin());
    }
    if (std::ssize(global) != rank || std::ranges::count(inverse, rank) != 0) {
      detail::fail(ErrorCode::invalid_argument, "{} must hold each of 1 to {} once", what, rank);
    }
    return inverse;
  }

  std::vector<int> order;
  View view;
  Shape origin;
};

}  // namespace

extern "C" {

STRIDEPACK_API void stridepack_f_redistribution_create(RedistributionSteps** handle, Array comm,
                                                       Array from, Array from_origin, Array to,
                                                       Array to_origin, Array from_axes,
                                                       Array to_axes, int* stat, Array errmsg) {
  guarded(stat, errmsg, [&] {
    const auto [had, wanted] = c::on_every_rank(comm_of(comm), [&] {
      if (!same_type(from, to) && !(dtype_of(from) && dtype_of(to))) {
        detail::fail(ErrorCode::mismatch, "from and to differ in type, and only numbers are cast");
      }
      return std::pair{Side(from, from_origin, from_axes, "from"),
                       Side(to, to_origin, to_axes, "to")};
    });
    replace(handle, new RedistributionSteps{
                        {comm_of(comm), had.view, had.origin, wanted.view, wanted.origin},
                        RecentViews(had.order),
                        RecentViews(wanted.order)});
  });
}

STRIDEPACK_API void stridepack_f_redistribution_run(RedistributionSteps* const* handle, Array from,
                                                    Array to, int* stat, Array errmsg) {
  guarded(stat, errmsg, [&] {
    RedistributionSteps& steps = steps_of(handle);
    steps.plan.run(steps.read.of({&from, 1}, "from"), steps.written.of({&to, 1}, "to"));
  });
}

STRIDEPACK_API void stridepack_f_redistribution_start(RedistributionSteps* const* handle,
                                                      Array from, Array to, int* stat,
                                                      Array errmsg) {
  guarded(stat, errmsg, [&] {
    RedistributionSteps& steps = steps_of(handle);
    steps.plan.start(steps.read.of({&from, 1}, "from"), steps.written.of({&to, 1}, "to"));
  });
}

STRIDEPACK_API void stridepack_f_redistribution_wait(RedistributionSteps* const* handle, Array to,
                                                     int* stat, Array errmsg) {
  guarded(stat, errmsg, [&] {
    RedistributionSteps& steps = steps_of(handle);
    steps.plan.wait(steps.written.of({&to, 1}, "to"));
  });
}

STRIDEPACK_API void stridepack_f_redistribution_free(RedistributionSteps** handle, int* stat,
                                                     Array errmsg) {
  guarded(stat, errmsg, [&] { replace(handle); });
}

}  // extern "C"

}  // namespace stridepack::fortran
