#include "datatype/arrays.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"

namespace stridepack::detail {
namespace {

/// The indices taken along one dimension: `count` runs, `period` apart, then a run of `tail`.
struct TakenIndices {
  std::int64_t size = 0;
  std::int64_t start = 0;
  std::int64_t count = 1;
  std::int64_t run = 0;
  std::int64_t period = 0;
  std::int64_t tail = 0;
};

ArrayPiece select(std::vector<TakenIndices> dimensions, Order order, const Datatype& type) {
  if (order == Order::c) std::ranges::reverse(dimensions);
  ArrayPiece piece{{{}, type}, type.extent()};
  for (const TakenIndices& taken : dimensions) {
    const std::int64_t step = piece.array_bytes;
    piece.array_bytes = checked_multiply(step, taken.size);
    // Neither product exceeds the one just checked.
    piece.nest.levels.push_back(
        {taken.start * step, taken.count, taken.period * step, taken.run, step, taken.tail});
  }
  return piece;
}

void require_one_rank(std::initializer_list<std::int64_t> lengths) {
  if (std::min(lengths) != std::max(lengths)) {
    fail(ErrorCode::invalid_argument, "the lists need one entry per dimension, but have {}",
         fmt::join(lengths.begin(), lengths.end(), ", "));
  }
  if (std::min(lengths) == 0) fail(ErrorCode::invalid_argument, "the array has no dimensions");
}

/// The length of the runs that are dealt to the processes in turn.
std::int64_t run_length(std::int64_t dimension, std::int64_t size, Distribution distribution,
                        std::int64_t darg, std::int64_t processes) {
  const std::int64_t even_share = size == 0 ? 1 : divide_up(size, processes);
  if (distribution == Distribution::none) {
    if (processes != 1) {
      fail(ErrorCode::invalid_argument, "dimension {} is not distributed, but has {} processes",
           dimension, processes);
    }
    return even_share;
  }
  if (darg == default_darg) return distribution == Distribution::block ? even_share : 1;
  if (darg < 1) {
    fail(ErrorCode::invalid_argument, "darg of dimension {} is not positive: {}", dimension, darg);
  }
  if (distribution == Distribution::block && darg < even_share) {
    fail(ErrorCode::invalid_argument, "{} blocks of {} do not cover the {} items of dimension {}",
         processes, darg, size, dimension);
  }
  return darg;
}

TakenIndices deal(std::int64_t size, std::int64_t run, std::int64_t processes,
                  std::int64_t coordinate) {
  const std::int64_t whole_runs = size / run;
  const std::int64_t count = whole_runs / processes + (coordinate < whole_runs % processes ? 1 : 0);
  const std::int64_t tail = coordinate == whole_runs % processes ? size % run : 0;
  if (count == 0 && tail == 0) return {.size = size, .count = 0};
  const bool repeats = count + (tail != 0 ? 1 : 0) > 1;
  return {size, coordinate * run, count, run, repeats ? processes * run : 0, tail};
}

}  // namespace

ArrayPiece subarray_piece(const Integers& sizes, const Integers& subsizes, const Integers& starts,
                          Order order, const Datatype& type) {
  require_one_rank({sizes.size(), subsizes.size(), starts.size()});
  std::vector<TakenIndices> dimensions;
  for (std::int64_t i = 0; i < sizes.size(); ++i) {
    require_not_negative(sizes[i], "a size");
    require_not_negative(subsizes[i], "a subsize");
    if (starts[i] < 0 || starts[i] > sizes[i] - subsizes[i]) {
      fail(ErrorCode::invalid_argument,
           "dimension {} lies outside the array: start {} and subsize {}, in a size of {}", i,
           starts[i], subsizes[i], sizes[i]);
    }
    dimensions.push_back({.size = sizes[i], .start = starts[i], .run = subsizes[i]});
  }
  return select(std::move(dimensions), order, type);
}

ArrayPiece darray_piece(std::int64_t nprocs, std::int64_t rank, const Integers& gsizes,
                        std::span<const Distribution> distributions, const Integers& dargs,
                        const Integers& psizes, Order order, const Datatype& type) {
  require_one_rank({gsizes.size(), std::ssize(distributions), dargs.size(), psizes.size()});
  if (rank < 0 || rank >= nprocs) {
    fail(ErrorCode::invalid_argument, "rank {} is not one of {} processes", rank, nprocs);
  }
  std::vector<TakenIndices> dimensions(gsizes.size());
  std::int64_t grid = 1;
  for (std::int64_t i = gsizes.size() - 1; i >= 0; --i) {
    require_not_negative(gsizes[i], "a global size");
    if (psizes[i] < 1) {
      fail(ErrorCode::invalid_argument, "dimension {} has {} processes", i, psizes[i]);
    }
    const std::int64_t run = run_length(i, gsizes[i], distributions[i], dargs[i], psizes[i]);
    dimensions[i] = deal(gsizes[i], run, psizes[i], rank / grid % psizes[i]);
    grid = checked_multiply(grid, psizes[i]);
  }
  if (grid != nprocs) {
    fail(ErrorCode::invalid_argument, "the process grid holds {} processes, but nprocs is {}", grid,
         nprocs);
  }
  return select(std::move(dimensions), order, type);
}

}  // namespace stridepack::detail
