// What halos and redistributions share in Fortran: a handle, and steps that are given their arrays.
#pragma once

#include <utility>

#include "base/fail.hpp"
#include "fortran/arguments.hpp"

namespace stridepack::fortran {

/// `Plan` is `mpi::Halo` or `mpi::Redistribution`.
template <class Plan>
struct Steps {
  Plan plan;
  RecentViews read = RecentViews();
  RecentViews written = RecentViews();
};

template <class Plan>
Steps<Plan>& steps_of(Steps<Plan>* const* handle) {
  if (*handle == nullptr) {
    detail::fail(ErrorCode::invalid_argument, "the handle needs stridepack_create first");
  }
  return **handle;
}

/// Frees what the handle held.
template <class Plan>
void replace(Steps<Plan>** handle, Steps<Plan>* steps = nullptr) {
  delete std::exchange(*handle, steps);
}

}  // namespace stridepack::fortran
