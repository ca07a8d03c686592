// The core's network, over mpi4py.
#pragma once

#include <functional>
#include <memory>

#include "exchange/network.hpp"
#include "python/messages/host.hpp"

namespace stridepack::python {

/// Nothing else uses `comm`. The result is used only within `over_network`.
std::unique_ptr<exchange::Network> network_of(nb::handle comm);

/// Within `over_network`, calls `call` with the GIL, and then drops that.
template <class Call>
auto call_back(const Call& call) {
  struct DropsGil {
    ~DropsGil() { drop_gil(); }
  } const drops;
  take_gil();
  return call();
}

/// Runs `job` without the GIL. The core knows only its own errors, so it sees one of those in place
/// of an exception of Python's, which is raised here afterwards. With `interruptible`, that may
/// come from the handler of a signal.
void over_network(bool interruptible, const std::function<void()>& job);

}  // namespace stridepack::python
