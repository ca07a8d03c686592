// Copying between views, with a cast where their dtypes differ.
//
// Nothing is written after `mismatch` (the shapes differ), `overlap` (the destination holds an
// element twice) or `invalid_argument` (it is read-only, a view is not in host memory, or there is
// no such cast). A `value` error names the index, and may leave the destination partly written.
// A destination that overlaps a source gets the values that the source had before the call.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "stridepack/api.h"
#include "stridepack/dtype.hpp"
#include "stridepack/integers.hpp"
#include "stridepack/memory.hpp"
#include "stridepack/view.hpp"

namespace stridepack {

struct CopyOptions {
  /// The default is `error` for a save, and otherwise `saturate`.
  std::optional<Overflow> overflow = std::nullopt;
  /// The most threads that the call may use. Small copies stay on the calling thread.
  int threads = 1;
};

STRIDEPACK_API void copy(const View& from, const View& to, const CopyOptions& options = {});

/// Position i along `axis` of `to` gets position `indices[i]` of `from`. A negative index counts
/// from the end, and one outside the axis throws `out_of_bounds`.
STRIDEPACK_API void gather(const View& from, int axis, const Integers& indices, const View& to,
                           const CopyOptions& options = {});

/// Position `indices[i]` along `axis` of `to` gets position i of `from`. An index that is given
/// twice throws `overlap`.
STRIDEPACK_API void scatter(const View& from, int axis, const Integers& indices, const View& to,
                            const CopyOptions& options = {});

/// Copies the elements at which `mask`, of `bool` or `bit`, is true. The others are neither cast
/// nor written.
STRIDEPACK_API void copy_where(const View& from, const View& mask, const View& to,
                               const CopyOptions& options = {});

/// One line on how `copy` would move two layouts that lie apart. The words may change.
STRIDEPACK_API std::string explain_copy(const Layout& from, const Layout& to);

/// Writes the elements in C order to the start of `packed`, as `dtype` or as their own, and returns
/// the bytes written. Spare bits of the last byte are zero.
STRIDEPACK_API std::int64_t pack(const View& from, Bytes packed,
                                 std::optional<Dtype> dtype = std::nullopt,
                                 const CopyOptions& options = {});

/// The reverse. `dtype` is that of the packed elements. Returns the bytes read.
STRIDEPACK_API std::int64_t unpack(ConstBytes packed, const View& to,
                                   std::optional<Dtype> dtype = std::nullopt,
                                   const CopyOptions& options = {});

}  // namespace stridepack
