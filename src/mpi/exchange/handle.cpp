#include "mpi/exchange/handle.hpp"

#include <mutex>

#include "exchange/backoff.hpp"
#include "mpi/finalize.hpp"

namespace stridepack::mpi {
namespace {

using exchange::Executor;

class Executors {
 public:
  using Entry = std::list<Executor>::iterator;

  Entry add(std::unique_ptr<exchange::Network> network, const exchange::Plan& plan) {
    std::list<Executor> added;
    const auto entry = added.emplace(added.end(), std::move(network), plan);
    const std::scoped_lock lock(mutex_);
    in_use_.splice(in_use_.end(), added);
    free_settled();
    return entry;
  }

  void retire(Entry entry) noexcept {
    if (running()) entry->leave();
    const std::scoped_lock lock(mutex_);
    if (!running()) {
      in_use_.erase(entry);
      return;
    }
    leaving_.splice(leaving_.end(), in_use_, entry);
    free_settled();
  }

  /// A rank that has caught an exception may finalize while its neighbours wait for it.
  void finalize() noexcept {
    const std::scoped_lock lock(mutex_);
    exchange::Backoff backoff;
    for (bool settled = false; !settled; backoff.pause()) {
      free_settled();
      settled = leaving_.empty();
      for (Executor& executor : in_use_) {
        if (!executor.has_other_ranks()) continue;
        executor.leave();
        settled = executor.settle() && settled;
      }
    }
  }

 private:
  void free_settled() noexcept {
    leaving_.remove_if([](Executor& executor) { return executor.settle(); });
  }

  std::mutex mutex_;
  std::list<Executor> in_use_;
  std::list<Executor> leaving_;
};

}  // namespace

ExchangeHandle::ExchangeHandle(std::unique_ptr<exchange::Network> network,
                               const exchange::Plan& plan)
    : entry_(finalized_with_mpi<Executors>().add(std::move(network), plan)) {}

ExchangeHandle::~ExchangeHandle() { finalized_with_mpi<Executors>().retire(entry_); }

Executor* ExchangeHandle::operator->() const {
  require_running();
  return &*entry_;
}

}  // namespace stridepack::mpi
