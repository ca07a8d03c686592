// What every Fortran procedure does with its arguments and its failures.
#pragma once

// gfortran's. By its bare name, clang would find its own, which has flang's layout.
#include <include/ISO_Fortran_binding.h>
#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/recent.hpp"
#include "c/boundary.hpp"
#include "stridepack/view.hpp"

namespace stridepack::fortran {

/// Null for an optional argument that is absent.
using Array = const CFI_cdesc_t*;

/// None for logicals, text, derived types and wide reals, which are moved as bytes.
std::optional<Dtype> dtype_of(Array array);
bool same_type(Array a, Array b);

/// With the array's axes in `order`, or else as they are, and after them the bytes of an element
/// that has no dtype.
View view_of(Array array, const char* what, std::vector<int> order = {});
/// Of an array of any integer kind, in array element order.
std::vector<std::int64_t> integers_of(Array array, const char* what);
bool logical_of(Array scalar, const char* what);
/// From an integer or a `type(MPI_Comm)`.
MPI_Comm comm_of(Array comm);

/// The views of the arrays that recent steps were given, so that a step allocates nothing.
class RecentViews {
 public:
  /// As for `view_of`.
  explicit RecentViews(std::vector<int> order = {}) : order_(std::move(order)) {}

  /// Valid until the next call.
  const std::vector<View>& of(std::span<const Array> arrays, const char* what);

 private:
  struct Entry {
    std::vector<std::intptr_t> descriptors;
    std::vector<View> views;

    [[nodiscard]] bool holds(std::span<const Array> arrays) const;
  };

  std::vector<int> order_;
  /// Enough for the time levels that a solver rotates.
  detail::Recent<Entry, 4> entries_;
};

/// Sets `stat` and, after a failure, `errmsg`. Without `stat`, a failure ends the program.
void report(stridepack_status status, int* stat, Array errmsg);

template <class Work>
void guarded(int* stat, Array errmsg, const Work& work) {
  report(c::guarded(work), stat, errmsg);
}

}  // namespace stridepack::fortran
