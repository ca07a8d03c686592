// `Halo` and `Redistribution`, which the core plans and runs.
#include <utility>

#include "exchange/geometry/halo.hpp"
#include "exchange/geometry/redistribution.hpp"
#include "mpi/exchange/handle.hpp"
#include "mpi/exchange/host_network.hpp"
#include "stridepack/mpi.hpp"

namespace stridepack::mpi {

struct PlannedViews : exchange::ViewExchange {
  PlannedViews(MPI_Comm comm, const exchange::Planner& planner)
      : ViewExchange(network_of(comm), planner), handle(comm, executor()) {}

  ExchangeHandle handle;
};

Halo::Halo(MPI_Comm cartesian, const std::vector<Field>& fields, const HaloOptions& options)
    : state_(std::make_unique<PlannedViews>(cartesian, [&](exchange::Network& network) {
        return plan_halo(network, grid_of(cartesian), fields, options);
      })) {}
Halo::Halo(Halo&& other) noexcept = default;
Halo& Halo::operator=(Halo&& other) noexcept = default;
Halo::~Halo() = default;

void Halo::exchange(const Views& views) { usable(state_).run(views, views); }
void Halo::start(const Views& views) { usable(state_).start(views, views); }
bool Halo::test() { return usable(state_).test(); }
void Halo::wait(const Views& views) { usable(state_).wait(views); }

void Halo::start_accumulation(const Views& views, Reduction reduction) {
  usable(state_).start_accumulation(views, reduction);
}

void Halo::accumulate(const Views& views, Reduction reduction) {
  start_accumulation(views, reduction);
  wait();
}

Redistribution::Redistribution(MPI_Comm comm, const View& from, const Shape& from_origin,
                               const View& to, const Shape& to_origin, Overflow overflow)
    : state_(std::make_unique<PlannedViews>(comm, [&](exchange::Network& network) {
        return plan_redistribution(network, from, from_origin, to, to_origin, overflow);
      })) {}
Redistribution::Redistribution(Redistribution&& other) noexcept = default;
Redistribution& Redistribution::operator=(Redistribution&& other) noexcept = default;
Redistribution::~Redistribution() = default;

void Redistribution::run(const Views& from, const Views& to) { usable(state_).run(from, to); }
void Redistribution::start(const Views& from, const Views& to) { usable(state_).start(from, to); }
bool Redistribution::test() { return usable(state_).test(); }
void Redistribution::wait(const Views& to) { usable(state_).wait(to); }

}  // namespace stridepack::mpi
