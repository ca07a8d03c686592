// Threads that stand in for ranks.
#pragma once

#include <functional>
#include <memory>

#include "exchange/executor.hpp"
#include "exchange/network.hpp"

namespace stridepack::support {

/// Makes a new network each time that all ranks call it.
using NetworkMaker = std::function<std::unique_ptr<exchange::Network>()>;

/// Calls `body` on a thread for each rank. The test fails if a message is left over. As under MPI,
/// a short send finishes at once and a long one when it is matched, and long blocks move in place.
void on_threads(int ranks, const std::function<void(int rank, const NetworkMaker&)>& body);

/// Returns once every rank has called it on its network.
inline void barrier(exchange::Network& network) { network.all_gather({}); }

/// Closes the executor, and waits until its neighbours have closed theirs.
void close_and_settle(exchange::Executor& executor);

}  // namespace stridepack::support
