// A halo or a redistribution: its views, the plan that moves them, and its steps.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "exchange/executor.hpp"
#include "exchange/geometry/arrays.hpp"
#include "exchange/geometry/boxes.hpp"
#include "stridepack/api.h"

namespace stridepack::exchange {

struct ViewPlan {
  ViewPlan() = default;
  /// Throws unless the views can be read and written.
  ViewPlan(std::vector<View> from, std::vector<View> to, bool reversible);

  /// For one of the sources, and the destination with that index.
  void add_intersections(int view, const Intersections& intersections,
                         Overflow overflow = Overflow::saturate);

  Arrays sources;
  Arrays destinations;
  Plan pieces;
};

/// Calls `plan_halo` or `plan_redistribution`.
using Planner = std::function<ViewPlan(Network&)>;

/// The steps are those of `mpi::Halo` and `mpi::Redistribution`.
class STRIDEPACK_API ViewExchange {
 public:
  /// Collective.
  ViewExchange(std::unique_ptr<Network> network, const Planner& planner);

  /// It must have left before the exchange is destroyed, and may then outlive it.
  [[nodiscard]] const std::shared_ptr<Executor>& executor() const { return executor_; }

  void run(const Views& from, const Views& to);
  void start(const Views& from, const Views& to);
  /// Only for a halo.
  void start_accumulation(const Views& views, Reduction reduction);
  bool test();
  void wait(const Views& to = {});

 private:
  void begin(const Views& from, const Views& to);

  ViewPlan plan_;
  std::shared_ptr<Executor> executor_;
  bool started_ = false;
  bool accumulates_ = false;
};

}  // namespace stridepack::exchange
