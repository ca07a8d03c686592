// The calls that complete, examine or free requests.
#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include "mpi/host.hpp"
#include "mpi/preload/intercept.hpp"
#include "mpi/preload/requests.hpp"

namespace stridepack::mpi::preload {
namespace {

/// The arguments of a wait or a test, unchecked.
struct Completion {
  int count;
  MPI_Request* requests;
  MPI_Status* statuses;
  /// Whether there is a status for each request, which then holds its error.
  bool many = false;
  /// Set for `MPI_Waitsome` and `MPI_Testsome`.
  const int* completed = nullptr;
  const int* indices = nullptr;
};

/// Has the stages of a call's requests while the host has the call. Afterwards it ends those whose
/// requests the host has freed, even if an error handler throws, and puts the others back.
class Claim {
 public:
  explicit Claim(const Completion& call) noexcept : call_(call) {
    bool receives = false;
    for (int i = call.count - 1; i >= 0; --i) {
      Stage* stage = detach(call.requests[i]).release();
      if (stage == nullptr) continue;
      receives = receives || stage->expecting();
      stage->index = i;
      stage->next = std::exchange(stages_, stage);
    }
    // Both hosts have one value for this and `MPI_STATUSES_IGNORE`.
    if (!receives || call.statuses != MPI_STATUS_IGNORE) return;
    if (call.many && call.count > std::ssize(few_statuses_)) more_statuses_.resize(call.count);
    call_.statuses = more_statuses_.empty() ? few_statuses_.data() : more_statuses_.data();
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  ~Claim() {
    while (stages_ != nullptr) {
      Stage::Pointer stage(std::exchange(stages_, stages_->next));
      MPI_Request request = call_.requests[stage->index];
      if (request != MPI_REQUEST_NULL) {
        attach(request, std::move(stage));
      } else if (stage->expecting()) {
        stage->deliver(good_status(stage->index));
      }
    }
  }

  template <class Host>
  int run(const Host& host) {
    return result_ = host(call_.statuses);
  }

 private:
  /// The status of a request that has been freed, or null if it failed. After an error, Open MPI
  /// frees all that have failed, even those that it does not report.
  [[nodiscard]] const MPI_Status* good_status(int index) const {
    if (!call_.many) return result_ == MPI_SUCCESS ? call_.statuses : nullptr;
    const MPI_Status* status = call_.statuses + index;
    if (call_.indices != nullptr) {
      const std::span indices(call_.indices, std::max(0, *call_.completed));
      auto found = std::ranges::lower_bound(indices, index);
      if (found == indices.end() || *found != index) found = std::ranges::find(indices, index);
      if (found == indices.end()) return nullptr;
      status = call_.statuses + (found - indices.begin());
    }
    return result_ == MPI_SUCCESS || status->MPI_ERROR == MPI_SUCCESS ? status : nullptr;
  }

  Completion call_;
  Stage* stages_ = nullptr;
  int result_ = MPI_ERR_IN_STATUS;
  std::array<MPI_Status, 64> few_statuses_;
  std::vector<MPI_Status> more_statuses_;
};

bool none_in_flight() { return stages_in_flight.load(std::memory_order_relaxed) == 0; }

template <class Host>
[[gnu::noinline]] int complete_stages(const Completion& call, const Host& host) {
  return Claim(call).run(host);
}

/// `host` makes the call with the statuses that it is given.
template <class Host>
[[gnu::always_inline]] inline int complete(const Completion& call, const Host& host) {
  const FreedReceiveCheck check;
  if (none_in_flight() || call.requests == nullptr) return host(call.statuses);
  return complete_stages(call, host);
}

int wait(MPI_Request* request, MPI_Status* status) {
  return complete({1, request, status},
                  [=](MPI_Status* into) { return STRIDEPACK_HOST(Wait)(request, into); });
}

int test(MPI_Request* request, int* flag, MPI_Status* status) {
  return complete({1, request, status},
                  [=](MPI_Status* into) { return STRIDEPACK_HOST(Test)(request, flag, into); });
}

int wait_any(int count, MPI_Request* requests, int* index, MPI_Status* status) {
  return complete({count, requests, status}, [=](MPI_Status* into) {
    return STRIDEPACK_HOST(Waitany)(count, requests, index, into);
  });
}

int test_any(int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status) {
  return complete({count, requests, status}, [=](MPI_Status* into) {
    return STRIDEPACK_HOST(Testany)(count, requests, index, flag, into);
  });
}

int wait_all(int count, MPI_Request* requests, MPI_Status* statuses) {
  return complete({count, requests, statuses, true}, [=](MPI_Status* into) {
    return STRIDEPACK_HOST(Waitall)(count, requests, into);
  });
}

int test_all(int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
  return complete({count, requests, statuses, true}, [=](MPI_Status* into) {
    return STRIDEPACK_HOST(Testall)(count, requests, flag, into);
  });
}

int complete_some(decltype(&PMPI_Waitsome) host, int count, MPI_Request* requests, int* completed,
                  int* indices, MPI_Status* statuses) {
  return complete({count, requests, statuses, true, completed, indices}, [=](MPI_Status* into) {
    return host(count, requests, completed, indices, into);
  });
}

int get_status(MPI_Request request, int* flag, MPI_Status* status) {
  const FreedReceiveCheck check;
  Stage* stage = none_in_flight() ? nullptr : attached_receive(request);
  MPI_Status own;
  if (stage != nullptr && status == MPI_STATUS_IGNORE) status = &own;
  const int result = STRIDEPACK_HOST(Request_get_status)(request, flag, status);
  if (stage != nullptr && result == MPI_SUCCESS && *flag != 0) stage->deliver(status);
  return result;
}

int free_request(MPI_Request* request) {
  Stage::Pointer stage = none_in_flight() || request == nullptr ? nullptr : detach(*request);
  if (!stage) return STRIDEPACK_HOST(Request_free)(request);
  adopt(std::exchange(*request, MPI_REQUEST_NULL), std::move(stage));
  return MPI_SUCCESS;
}

}  // namespace

STRIDEPACK_INTERCEPT(Wait, 2, wait)
STRIDEPACK_INTERCEPT(Test, 3, test)
STRIDEPACK_INTERCEPT(Waitany, 4, wait_any)
STRIDEPACK_INTERCEPT(Testany, 5, test_any)
STRIDEPACK_INTERCEPT(Waitall, 3, wait_all)
STRIDEPACK_INTERCEPT(Testall, 4, test_all)
STRIDEPACK_WRAP(Waitsome, 5, complete_some)
STRIDEPACK_WRAP(Testsome, 5, complete_some)
STRIDEPACK_INTERCEPT(Request_get_status, 3, get_status)
STRIDEPACK_INTERCEPT(Request_free, 1, free_request)

}  // namespace stridepack::mpi::preload
