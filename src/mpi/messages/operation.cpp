#include "mpi/messages/operation.hpp"

#include <atomic>
#include <list>
#include <mutex>

#include "mpi/finalize.hpp"
#include "mpi/host.hpp"

namespace stridepack::mpi {
namespace {

constinit std::atomic<bool> any_orphans = false;

/// Sends whose owners are gone.
class Orphans {
 public:
  void adopt(MPI_Request request, Payload&& payload) {
    const std::scoped_lock lock(mutex_);
    sends_.push_back({request, std::move(payload)});
    any_orphans.store(true, std::memory_order_relaxed);
  }

  /// Stops at the first unfinished send, which goes to the back.
  void reap() {
    const std::scoped_lock lock(mutex_);
    while (!sends_.empty()) {
      int finished = 0;
      MPI_Test(&sends_.front().request, &finished, MPI_STATUS_IGNORE);
      if (finished == 0) {
        sends_.splice(sends_.end(), sends_, sends_.begin());
        return;
      }
      sends_.pop_front();
    }
    any_orphans.store(false, std::memory_order_relaxed);
  }

  /// Waiting would hang on a message that nobody receives. The host delivers the others while it
  /// finalizes, so their buffers stay.
  void finalize() noexcept {
    const std::scoped_lock lock(mutex_);
    for (Send& send : sends_) MPI_Request_free(&send.request);
    handed_back_.splice(handed_back_.end(), sends_);
    any_orphans.store(false, std::memory_order_relaxed);
  }

 private:
  struct Send {
    MPI_Request request;
    Payload payload;
  };

  std::mutex mutex_;
  std::list<Send> sends_;
  /// Out of reach of `reap`, which the program's own callbacks may cause during `MPI_Finalize`.
  std::list<Send> handed_back_;
};

}  // namespace

Operation::~Operation() {
  if (request == MPI_REQUEST_NULL || !running()) return;
  if (receives_) {
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else if (payload.staging().empty()) {
    MPI_Request_free(&request);
  } else {
    finalized_with_mpi<Orphans>().adopt(request, std::move(payload));
    reap_orphans();
  }
}

void reap_orphans() {
  if (any_orphans.load(std::memory_order_relaxed)) finalized_with_mpi<Orphans>().reap();
}

std::int64_t message_bytes(const MPI_Status& status) {
  MPI_Count bytes = 0;
  STRIDEPACK_CALL(Get_elements_x, &status, MPI_PACKED, &bytes);
  return bytes;
}

}  // namespace stridepack::mpi
