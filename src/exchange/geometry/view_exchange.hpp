// A halo or a redistribution: its views, the plan that moves them, and its steps.
#pragma once

#include <vector>

#include "exchange/executor.hpp"
#include "exchange/geometry/arrays.hpp"
#include "exchange/geometry/boxes.hpp"
#include "stridepack/api.h"

namespace stridepack::exchange {

/// A front end makes an executor from `take_plan`, gives it to each step, and destroys it first.
/// The steps are those of `mpi::Halo` and `mpi::Redistribution`.
class STRIDEPACK_API ViewExchange {
 public:
  ViewExchange() = default;
  /// Throws unless the views can be read and written.
  ViewExchange(std::vector<View> sources, std::vector<View> destinations, bool reversible);

  /// For one of the sources, and the destination with that index.
  void add_intersections(int view, const Intersections& intersections,
                         Overflow overflow = Overflow::saturate);
  Plan take_plan();

  void run(Executor& executor, const Views& from, const Views& to);
  void start(Executor& executor, const Views& from, const Views& to);
  /// Only where it is `reversible`, and the sources are the destinations.
  void start_accumulation(Executor& executor, const Views& views, Reduction reduction);
  bool test(Executor& executor);
  void wait(Executor& executor, const Views& to = {});

 private:
  void begin(const Views& from, const Views& to);

  Arrays sources_;
  Arrays destinations_;
  Plan plan_;
  bool started_ = false;
  bool accumulates_ = false;
};

}  // namespace stridepack::exchange
