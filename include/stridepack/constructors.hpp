// The constructors of derived datatypes, with arguments in MPI's order.
//
// Strides and displacements count extents of `type`, or bytes where the name ends in `_bytes`.
// They may be negative or zero. Each constructor throws `invalid_argument` for a negative count or
// lists of unequal length, `overflow` past 64 bits, and `limit` past `max_depth`.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>
#include <vector>

#include "stridepack/api.h"
#include "stridepack/datatype.hpp"
#include "stridepack/integers.hpp"

namespace stridepack {

STRIDEPACK_API Datatype contiguous(std::int64_t count, const Datatype& type);

STRIDEPACK_API Datatype vector(std::int64_t count, std::int64_t blocklen, std::int64_t stride,
                               const Datatype& type);
STRIDEPACK_API Datatype hvector(std::int64_t count, std::int64_t blocklen,
                                std::int64_t stride_bytes, const Datatype& type);

STRIDEPACK_API Datatype indexed(Integers blocklens, Integers displacements, const Datatype& type);
STRIDEPACK_API Datatype hindexed(Integers blocklens, Integers displacements_bytes,
                                 const Datatype& type);
STRIDEPACK_API Datatype indexed_block(std::int64_t blocklen, Integers displacements,
                                      const Datatype& type);
STRIDEPACK_API Datatype hindexed_block(std::int64_t blocklen, Integers displacements_bytes,
                                       const Datatype& type);

/// `struct` in MPI and in the notation.
STRIDEPACK_API Datatype structure(Integers blocklens, Integers displacements_bytes,
                                  std::vector<Datatype> types);

/// A box within an array. It has lb 0 and the extent of the whole array.
STRIDEPACK_API Datatype subarray(Integers sizes, Integers subsizes, Integers starts, Order order,
                                 const Datatype& type);

/// What process `rank` owns of an array that is distributed over a row-major grid of processes.
/// It has lb 0 and the extent of the whole array.
STRIDEPACK_API Datatype darray(std::int64_t nprocs, std::int64_t rank, Integers gsizes,
                               std::vector<Distribution> distributions, Integers dargs,
                               Integers psizes, Order order, const Datatype& type);

/// `rows` by `width` items, with item (i, j) at i * vstride + j * hstride.
STRIDEPACK_API Datatype region(std::int64_t rows, std::int64_t vstride, std::int64_t width,
                               std::int64_t hstride, const Datatype& type);

/// The same data with other bounds.
STRIDEPACK_API Datatype resized(std::int64_t lb_bytes, std::int64_t extent_bytes,
                                const Datatype& type);

/// The inverse of `Datatype::constructor` and `Datatype::arguments`, for derived types.
STRIDEPACK_API Datatype construct(Constructor constructor, std::vector<Argument> arguments);

namespace detail {
STRIDEPACK_API Datatype masked_runs(Integers blocklens, Integers starts, std::int64_t mask_size,
                                    const Datatype& type);
}

/// The items of an array of `type` whose entry in `mask` is true. It spans the whole mask, and is
/// a `resized` `indexed`.
template <std::ranges::input_range Mask = std::initializer_list<bool>>
  requires std::constructible_from<bool, std::ranges::range_value_t<Mask>>
Datatype masked(const Mask& mask, const Datatype& type) {
  Integers blocklens;
  Integers starts;
  std::int64_t index = 0;
  std::int64_t run = 0;
  const auto end_run = [&] {
    if (run == 0) return;
    starts.push_back(index - run);
    blocklens.push_back(std::exchange(run, 0));
  };
  for (const auto& selected : mask) {
    if (static_cast<bool>(selected)) {
      ++run;
    } else {
      end_run();
    }
    ++index;
  }
  end_run();
  return detail::masked_runs(std::move(blocklens), std::move(starts), index, type);
}

}  // namespace stridepack
