// Moving an array from one set of blocks to another: transposes, gathers, scatters and resharding.
#pragma once

#include <mpi.h>

#include <memory>

#include "stridepack/api.h"
#include "stridepack/field.hpp"

namespace stridepack::mpi {

struct PlannedViews;

/// All ranks take the same steps. A step may be given another view for either side, with that
/// side's format, shape and strides. If it doesn't suit, the step throws with nothing started. One
/// redistribution serves one thread at a time.
class STRIDEPACK_API Redistribution {
 public:
  /// Collective over an intracommunicator. The rank has `from` and wants `to`, and an origin is the
  /// global index of a view's first element. Either view may be empty, and the two may share
  /// memory. If any rank has a bad argument, or wants a cell that no rank has or that two have,
  /// every rank throws.
  Redistribution(MPI_Comm comm, const View& from, const Shape& from_origin, const View& to,
                 const Shape& to_origin, Overflow overflow = Overflow::saturate);
  Redistribution(Redistribution&& other) noexcept;
  Redistribution& operator=(Redistribution&& other) noexcept;
  ~Redistribution();

  /// Casts where the dtypes differ. A `value` error is thrown only on the rank that wants the
  /// element, after the step.
  void run(const Views& from = {}, const Views& to = {});

  /// Reads all that it sends before it returns. `test` or `wait` writes what is received.
  void start(const Views& from = {}, const Views& to = {});
  /// Finishes the step if that would not block, and returns whether it is finished.
  bool test();
  /// A given view gets what `test` has not written, instead of the one that the step started with.
  void wait(const Views& to = {});

 private:
  std::unique_ptr<PlannedViews> state_;
};

}  // namespace stridepack::mpi
