#include "mpi/exchange/handle.hpp"

#include <mutex>
#include <optional>
#include <utility>

#include "exchange/backoff.hpp"
#include "mpi/host.hpp"

namespace stridepack::mpi {

/// Each executor has an attribute of `MPI_COMM_SELF`, so that `MPI_Finalize` waits for it in the
/// order of creation. That is the same on all ranks, also among the program's own callbacks.
struct ExchangeHandle::Entry {
  std::optional<exchange::Executor> executor;
  int key = MPI_KEYVAL_INVALID;
};

namespace {

using Entry = ExchangeHandle::Entry;
using Entries = std::list<Entry>;

class Executors {
 public:
  /// It is never destroyed, since static objects of the program may use it as they are.
  static Executors& of_process() {
    static auto* const instance = new Executors();
    return *instance;
  }

  Entries::iterator add(std::unique_ptr<exchange::Network> network, const exchange::Plan& plan) {
    Entries added(1);
    const auto entry = added.begin();
    entry->executor.emplace(std::move(network), plan);
    STRIDEPACK_CALL(Comm_create_keyval, MPI_COMM_NULL_COPY_FN, on_delete, &entry->key, nullptr);
    STRIDEPACK_CALL(Comm_set_attr, MPI_COMM_SELF, entry->key, &*entry);
    Entries spent;
    {
      const std::scoped_lock lock(mutex_);
      in_use_.splice(in_use_.end(), added);
      free_settled();
      spent.swap(spent_);
    }
    // Not in `retire`, which may be called while `MPI_Finalize` goes through the attributes.
    for (Entry& each : spent) {
      MPI_Comm_delete_attr(MPI_COMM_SELF, each.key);
      MPI_Comm_free_keyval(&each.key);
    }
    return entry;
  }

  void retire(Entries::iterator entry) noexcept {
    if (running()) entry->executor->leave();
    const std::scoped_lock lock(mutex_);
    if (!running()) {
      in_use_.erase(entry);
      return;
    }
    leaving_.splice(leaving_.end(), in_use_, entry);
    free_settled();
  }

 private:
  static int on_delete(MPI_Comm /*self*/, int /*key*/, void* entry, void* /*state*/) {
    of_process().finalize(*static_cast<Entry*>(entry));
    return MPI_SUCCESS;
  }

  /// A rank that has caught an exception may finalize while its neighbours wait in any exchange, so
  /// it leaves them all at once.
  void finalize(Entry& entry) noexcept {
    const std::scoped_lock lock(mutex_);
    if (!entry.executor) return;
    const auto for_each_shared = [&](const auto& action) {
      for (Entry& each : in_use_) {
        if (each.executor->has_other_ranks()) action(*each.executor);
      }
    };
    if (!std::exchange(finalizing_, true)) for_each_shared([](auto& each) { each.leave(); });
    for (exchange::Backoff backoff;
         entry.executor && entry.executor->has_other_ranks() && !entry.executor->settle();
         backoff.pause()) {
      free_settled();
      for_each_shared([](auto& each) { each.settle(); });
    }
    free_settled();
  }

  void free_settled() noexcept {
    for (auto next = leaving_.begin(); next != leaving_.end();) {
      const auto entry = next++;
      if (!entry->executor->settle()) continue;
      entry->executor.reset();
      spent_.splice(spent_.end(), leaving_, entry);
    }
  }

  std::mutex mutex_;
  Entries in_use_;
  Entries leaving_;
  Entries spent_;  ///< Only their attributes are left.
  bool finalizing_ = false;
};

}  // namespace

ExchangeHandle::ExchangeHandle(std::unique_ptr<exchange::Network> network,
                               const exchange::Plan& plan)
    : entry_(Executors::of_process().add(std::move(network), plan)) {}

ExchangeHandle::~ExchangeHandle() { Executors::of_process().retire(entry_); }

exchange::Executor* ExchangeHandle::operator->() const {
  require_running();
  return &*entry_->executor;
}

}  // namespace stridepack::mpi
