#include "mpi/exchange/neighbourhood_handle.hpp"

#include <mutex>

#include "mpi/finalize.hpp"

namespace stridepack::mpi {
namespace {

class Neighbourhoods {
 public:
  using Entry = std::list<Neighbourhood>::iterator;

  Entry add(MPI_Comm comm) {
    std::list<Neighbourhood> added;
    const auto entry = added.emplace(added.end(), comm);
    const std::scoped_lock lock(mutex_);
    in_use_.splice(in_use_.end(), added);
    free_settled();
    return entry;
  }

  void retire(Entry entry) noexcept {
    const std::scoped_lock lock(mutex_);
    if (!running()) {
      in_use_.erase(entry);
      return;
    }
    entry->leave();
    leaving_.splice(leaving_.end(), in_use_, entry);
    free_settled();
  }

  /// A rank that has caught an exception may finalize while its neighbours wait for it.
  void finalize() noexcept {
    const std::scoped_lock lock(mutex_);
    for (bool settled = false; !settled;) {
      free_settled();
      settled = leaving_.empty();
      for (Neighbourhood& neighbourhood : in_use_) {
        if (!neighbourhood.may_be_awaited()) continue;
        neighbourhood.leave();
        settled = neighbourhood.settle() && settled;
      }
    }
  }

 private:
  void free_settled() noexcept {
    leaving_.remove_if([](Neighbourhood& neighbourhood) { return neighbourhood.settle(); });
  }

  std::mutex mutex_;
  std::list<Neighbourhood> in_use_;
  std::list<Neighbourhood> leaving_;
};

}  // namespace

NeighbourhoodHandle::NeighbourhoodHandle(MPI_Comm comm) {
  require_running();
  entry_ = finalized_with_mpi<Neighbourhoods>().add(comm);
}

NeighbourhoodHandle::~NeighbourhoodHandle() { finalized_with_mpi<Neighbourhoods>().retire(entry_); }

}  // namespace stridepack::mpi
