// The ghost cells of arrays that are cut into blocks over a Cartesian communicator.
#pragma once

#include <mpi.h>

#include <memory>
#include <vector>

#include "stridepack/api.h"
#include "stridepack/field.hpp"
#include "stridepack/options.hpp"

namespace stridepack::mpi {

struct PlannedViews;

/// All ranks take the same steps. A step may be given other views, one for each field, with that
/// field's format, shape and strides. If they don't suit, it throws with nothing started. One halo
/// serves one thread at a time.
class STRIDEPACK_API Halo {
 public:
  /// Collective. The shapes of the views give the sizes of the blocks. If any rank has a bad
  /// argument, or the blocks don't fit together, every rank throws.
  Halo(MPI_Comm cartesian, const std::vector<Field>& fields, const HaloOptions& options = {});
  Halo(Halo&& other) noexcept;
  Halo& operator=(Halo&& other) noexcept;
  ~Halo();

  /// Gives each ghost the value of its cell. Ghosts beyond a wall are left alone.
  void exchange(const Views& views = {});
  /// Combines each ghost into its cell, in the same order on every run. The ghosts stay as they
  /// are.
  void accumulate(const Views& views = {}, Reduction reduction = Reduction::sum);

  /// Each reads all that it sends before it returns. `test` or `wait` writes what is received.
  void start(const Views& views = {});
  void start_accumulation(const Views& views = {}, Reduction reduction = Reduction::sum);
  /// Finishes the step if that would not block, and returns whether it is finished.
  bool test();
  /// Given views get what `test` has not written, instead of those that the step started with.
  void wait(const Views& views = {});

 private:
  std::unique_ptr<PlannedViews> state_;
};

}  // namespace stridepack::mpi
