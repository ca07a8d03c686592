// A datatype as calls of MPI's type constructors. Each front end makes them in its own MPI library.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "export/quirks.hpp"
#include "stridepack/api.h"
#include "stridepack/datatype.hpp"

namespace stridepack::detail {

/// Types go by their Fortran handles, which are integers in every MPI library.
///
///   constructor           counts          bytes            types
///   predefined
///   contiguous            the count                        one
///   hvector               the count       the stride       one, in blocks of 1
///   hindexed              block lengths   displacements    one
///   structure             block lengths   displacements    one for each block
///   resized                               lb and extent    one
struct MpiCall {
  Constructor constructor = Constructor::predefined;
  std::vector<int> counts = {};
  std::vector<std::int64_t> bytes = {};
  std::vector<int> types = {};
  /// Which predefined type, among those that MPI has for C. Without one it is `MPI_PACKED`.
  std::optional<Basic> basic = std::nullopt;
};

/// Makes the call, and returns the type. The caller frees it after the export.
using MakeMpiType = std::function<int(const MpiCall&)>;

/// Returns a type, not yet committed, that has the typemap and the bounds of `type` under `host`.
/// It is the result of the last call. Throws `limit`, before any call, if the type repeats its
/// parts too often for a library that copies them.
STRIDEPACK_API int export_by_calls(const Datatype& type, const MpiHost& host,
                                   const MakeMpiType& make);

}  // namespace stridepack::detail
