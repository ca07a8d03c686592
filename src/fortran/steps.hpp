// What halos and redistributions share in Fortran: a handle, and steps that are given their arrays.
#pragma once

#include <span>
#include <utility>

#include "base/fail.hpp"
#include "fortran/arguments.hpp"

namespace stridepack::fortran {

/// `Plan` is `mpi::Halo` or `mpi::Redistribution`.
template <class Plan>
struct Steps {
  /// Throws, since the arrays of a started step may have gone out of scope by now.
  void require_idle() const {
    if (started)
      detail::fail(ErrorCode::invalid_argument, "the last step needs stridepack_wait first");
  }

  void wait(std::span<const Array> arrays) {
    if (!started) return;
    if (!written.last_had(arrays)) {
      detail::fail(
          ErrorCode::invalid_argument,
          "stridepack_wait needs the arrays that stridepack_start was given, where they lay then");
    }
    started = false;
    plan.wait();
  }

  Plan plan;
  RecentViews read = RecentViews();
  RecentViews written = RecentViews();
  bool started = false;
};

template <class Plan>
Steps<Plan>& steps_of(Steps<Plan>* const* handle) {
  if (*handle == nullptr) {
    detail::fail(ErrorCode::invalid_argument, "the handle needs stridepack_create first");
  }
  return **handle;
}

template <class Plan>
Steps<Plan>& idle_steps_of(Steps<Plan>* const* handle) {
  steps_of(handle).require_idle();
  return **handle;
}

/// Frees what the handle held.
template <class Plan>
void replace(Steps<Plan>** handle, Steps<Plan>* steps = nullptr) {
  if (*handle != nullptr) (*handle)->require_idle();
  delete std::exchange(*handle, steps);
}

}  // namespace stridepack::fortran
