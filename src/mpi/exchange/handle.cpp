#include "mpi/exchange/handle.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "exchange/backoff.hpp"
#include "mpi/finalize.hpp"

namespace stridepack::mpi {

/// `MPI_Finalize` waits for each set of ranks in turn. That is collective, so it must come to them
/// in one order on all ranks, also among the program's own callbacks. Deleting a group's callback
/// sooner is not safe beside those or threads.
struct ExchangeGroup {
  void finalize() noexcept;

  MPI_Group ranks = MPI_GROUP_NULL;
};

struct ExchangeHandle::Entry {
  std::shared_ptr<exchange::Participant> participant;
  const ExchangeGroup* group = nullptr;  ///< Null if it has no other ranks to wait for.
};

namespace {

using Entry = ExchangeHandle::Entry;
using Entries = std::list<Entry>;

class Participants {
 public:
  /// It is never destroyed, since static objects of the program may use it as they are.
  static Participants& of_process() {
    static auto* const instance = new Participants();
    return *instance;
  }

  Entries::iterator add(MPI_Comm comm, std::shared_ptr<exchange::Participant> participant) {
    int ranks = 0;
    STRIDEPACK_CALL(Comm_size, comm, &ranks);
    const std::scoped_lock lock(mutex_);
    const ExchangeGroup* group = ranks == 1 || finalizing_ ? nullptr : &group_of(comm);
    if (!participant->has_other_ranks()) group = nullptr;
    free_settled();
    return in_use_.insert(in_use_.end(), {std::move(participant), group});
  }

  void retire(Entries::iterator entry) noexcept {
    if (running()) entry->participant->leave();
    const std::scoped_lock lock(mutex_);
    if (!running()) {
      in_use_.erase(entry);
      return;
    }
    leaving_.splice(leaving_.end(), in_use_, entry);
    free_settled();
  }

  /// A rank that has caught an exception may finalize while its neighbours wait in any exchange, so
  /// it leaves them all at once.
  void finalize(const ExchangeGroup& group) noexcept {
    const std::scoped_lock lock(mutex_);
    finalizing_ = true;
    exchange::wait_until([&] {
      free_settled();
      bool settled = std::ranges::count(leaving_, &group, &Entry::group) == 0;
      for (const Entry& entry : in_use_) {
        if (entry.group == nullptr) continue;
        entry.participant->leave();
        settled = (entry.participant->settle() || entry.group != &group) && settled;
      }
      return settled;
    });
  }

 private:
  const ExchangeGroup& group_of(MPI_Comm comm) {
    std::list<ExchangeGroup> added(1);
    MPI_Group& ranks = added.front().ranks;
    STRIDEPACK_CALL(Comm_group, comm, &ranks);
    for (const ExchangeGroup& known : groups_) {
      int likeness = MPI_UNEQUAL;
      MPI_Group_compare(known.ranks, ranks, &likeness);
      if (likeness == MPI_UNEQUAL) continue;
      MPI_Group_free(&ranks);
      return known;
    }
    groups_.splice(groups_.end(), added);
    finalize_with_mpi(groups_.back());
    return groups_.back();
  }

  void free_settled() noexcept {
    leaving_.remove_if([](const Entry& entry) { return entry.participant->settle(); });
  }

  std::mutex mutex_;
  Entries in_use_;
  Entries leaving_;
  std::list<ExchangeGroup> groups_;
  bool finalizing_ = false;
};

}  // namespace

void ExchangeGroup::finalize() noexcept {
  Participants::of_process().finalize(*this);
  MPI_Group_free(&ranks);
}

ExchangeHandle::ExchangeHandle(MPI_Comm comm, std::shared_ptr<exchange::Participant> participant)
    : entry_(Participants::of_process().add(comm, std::move(participant))) {}

ExchangeHandle::~ExchangeHandle() { Participants::of_process().retire(entry_); }

}  // namespace stridepack::mpi
