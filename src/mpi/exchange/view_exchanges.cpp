// `Halo` and `Redistribution`, which the core plans and runs.
#include <utility>

#include "exchange/geometry/halo.hpp"
#include "exchange/geometry/redistribution.hpp"
#include "mpi/exchange/handle.hpp"
#include "mpi/exchange/host_network.hpp"
#include "mpi/host.hpp"
#include "stridepack/mpi.hpp"

namespace stridepack::mpi {

struct PlannedViews {
  template <class MakePlan>
  PlannedViews(MPI_Comm comm, std::unique_ptr<exchange::Network> network, const MakePlan& make_plan)
      : steps(make_plan(*network)), executor(comm, std::move(network), steps.take_plan()) {}

  exchange::ViewExchange steps;
  ExchangeHandle executor;
};

namespace {

std::pair<exchange::ViewExchange&, exchange::Executor&> parts(
    const std::unique_ptr<PlannedViews>& state) {
  if (!state) detail::fail(ErrorCode::invalid_argument, "the exchange was moved from");
  return {state->steps, *state->executor.operator->()};
}

}  // namespace

Halo::Halo(MPI_Comm cartesian, const std::vector<Field>& fields, const HaloOptions& options)
    : state_(std::make_unique<PlannedViews>(
          cartesian, network_of(cartesian), [&](exchange::Network& network) {
            return plan_halo(network, grid_of(cartesian), fields, options);
          })) {}
Halo::Halo(Halo&& other) noexcept = default;
Halo& Halo::operator=(Halo&& other) noexcept = default;
Halo::~Halo() = default;

void Halo::exchange(const Views& views) {
  auto [steps, executor] = parts(state_);
  steps.run(executor, views, views);
}

void Halo::accumulate(const Views& views, Reduction reduction) {
  start_accumulation(views, reduction);
  wait();
}

void Halo::start(const Views& views) {
  auto [steps, executor] = parts(state_);
  steps.start(executor, views, views);
}

void Halo::start_accumulation(const Views& views, Reduction reduction) {
  auto [steps, executor] = parts(state_);
  steps.start_accumulation(executor, views, reduction);
}

bool Halo::test() {
  auto [steps, executor] = parts(state_);
  return steps.test(executor);
}

void Halo::wait(const Views& views) {
  auto [steps, executor] = parts(state_);
  steps.wait(executor, views);
}

Redistribution::Redistribution(MPI_Comm comm, const View& from, const Shape& from_origin,
                               const View& to, const Shape& to_origin, Overflow overflow)
    : state_(
          std::make_unique<PlannedViews>(comm, network_of(comm), [&](exchange::Network& network) {
            return plan_redistribution(network, from, from_origin, to, to_origin, overflow);
          })) {}
Redistribution::Redistribution(Redistribution&& other) noexcept = default;
Redistribution& Redistribution::operator=(Redistribution&& other) noexcept = default;
Redistribution::~Redistribution() = default;

void Redistribution::run(const Views& from, const Views& to) {
  auto [steps, executor] = parts(state_);
  steps.run(executor, from, to);
}

void Redistribution::start(const Views& from, const Views& to) {
  auto [steps, executor] = parts(state_);
  steps.start(executor, from, to);
}

bool Redistribution::test() {
  auto [steps, executor] = parts(state_);
  return steps.test(executor);
}

void Redistribution::wait(const Views& to) {
  auto [steps, executor] = parts(state_);
  steps.wait(executor, to);
}

}  // namespace stridepack::mpi
