#include "mpi/exchange/handle.hpp"

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "exchange/backoff.hpp"
#include "exchange/joint_writer.hpp"
#include "mpi/host.hpp"

namespace stridepack::mpi {

struct ExchangeHandle::Entry {
  Entry(std::unique_ptr<exchange::Network> network, const exchange::Plan& plan)
      : executor(std::in_place, std::move(network), plan) {}
  explicit Entry(std::shared_ptr<exchange::JointWriter> file) : writer(std::move(file)) {}

  void leave() { executor ? executor->leave() : writer->discard(); }
  bool settle() { return executor ? executor->settle() : writer->settle(); }
  [[nodiscard]] bool has_other_ranks() const { return !executor || executor->has_other_ranks(); }

  // It has one of these two.
  std::optional<exchange::Executor> executor;
  std::shared_ptr<exchange::JointWriter> writer;
  const MPI_Group* group = nullptr;  ///< Null if it has no other ranks to wait for.
};

namespace {

using Entry = ExchangeHandle::Entry;
using Entries = std::list<Entry>;

/// A group's first exchange sets an attribute of `MPI_COMM_SELF`, whose callback waits for the
/// group's exchanges. That is collective, so `MPI_Finalize` comes to it in one order on all ranks,
/// also among the program's own callbacks. Deleting it sooner is not safe beside those or threads.
class Executors {
 public:
  /// It is never destroyed, since static objects of the program may use it as they are.
  static Executors& of_process() {
    static auto* const instance = new Executors();
    return *instance;
  }

  template <class... Parts>
  Entries::iterator add(MPI_Comm comm, Parts&&... parts) {
    int ranks = 0;
    STRIDEPACK_CALL(Comm_size, comm, &ranks);
    const bool alone = ranks == 1;
    Entries added;
    const auto entry = added.emplace(added.end(), std::forward<Parts>(parts)...);
    const std::scoped_lock lock(mutex_);
    const MPI_Group* const group = alone || finalizing_ ? nullptr : &group_of(comm);
    if (entry->has_other_ranks()) entry->group = group;
    in_use_.splice(in_use_.end(), added);
    free_settled();
    return entry;
  }

  void retire(Entries::iterator entry) noexcept {
    if (running()) entry->leave();
    const std::scoped_lock lock(mutex_);
    if (!running()) {
      in_use_.erase(entry);
      return;
    }
    leaving_.splice(leaving_.end(), in_use_, entry);
    free_settled();
  }

 private:
  const MPI_Group& group_of(MPI_Comm comm) {
    std::list<MPI_Group> added(1);
    STRIDEPACK_CALL(Comm_group, comm, &added.front());
    for (const MPI_Group& known : groups_) {
      int likeness = MPI_UNEQUAL;
      MPI_Group_compare(known, added.front(), &likeness);
      if (likeness == MPI_UNEQUAL) continue;
      MPI_Group_free(&added.front());
      return known;
    }
    const auto on_delete = [](MPI_Comm, int, void* group, void*) {
      of_process().finalize(*static_cast<MPI_Group*>(group));
      return MPI_SUCCESS;
    };
    groups_.splice(groups_.end(), added);
    int key = MPI_KEYVAL_INVALID;
    STRIDEPACK_CALL(Comm_create_keyval, MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr);
    STRIDEPACK_CALL(Comm_set_attr, MPI_COMM_SELF, key, static_cast<void*>(&groups_.back()));
    STRIDEPACK_CALL(Comm_free_keyval, &key);
    return groups_.back();
  }

  /// A rank that has caught an exception may finalize while its neighbours wait in any exchange, so
  /// it leaves them all at once.
  void finalize(MPI_Group& group) noexcept {
    const std::scoped_lock lock(mutex_);
    finalizing_ = true;
    exchange::Backoff backoff;
    for (bool settled = false; !settled; backoff.pause()) {
      free_settled();
      settled = std::ranges::count(leaving_, &group, &Entry::group) == 0;
      for (Entry& entry : in_use_) {
        if (entry.group == nullptr) continue;
        entry.leave();
        settled = (entry.settle() || entry.group != &group) && settled;
      }
    }
    MPI_Group_free(&group);
  }

  void free_settled() noexcept {
    leaving_.remove_if([](Entry& entry) { return entry.settle(); });
  }

  std::mutex mutex_;
  Entries in_use_;
  Entries leaving_;
  std::list<MPI_Group> groups_;
  bool finalizing_ = false;
};

}  // namespace

ExchangeHandle::ExchangeHandle(MPI_Comm comm, std::unique_ptr<exchange::Network> network,
                               const exchange::Plan& plan)
    : entry_(Executors::of_process().add(comm, std::move(network), plan)) {}

ExchangeHandle::ExchangeHandle(MPI_Comm comm, std::shared_ptr<exchange::JointWriter> writer)
    : entry_(Executors::of_process().add(comm, std::move(writer))) {}

ExchangeHandle::~ExchangeHandle() { Executors::of_process().retire(entry_); }

exchange::Executor* ExchangeHandle::operator->() const {
  require_running();
  return &*entry_->executor;
}

}  // namespace stridepack::mpi
