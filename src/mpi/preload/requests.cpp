#include "mpi/preload/requests.hpp"

#include <mutex>
#include <utility>

#include "mpi/preload/handle_table.hpp"
#include "mpi/preload/symbols.hpp"

namespace stridepack::mpi::preload {
namespace {

struct Slot {
  std::atomic<Stage*> stage;
  std::atomic<bool> receives;
};

/// Slots are never erased. Hosts recycle their handles, so these are about as many as the requests
/// that the program has had at one time.
constinit HandleTable<MPI_Request, Slot> slots;

/// The adopted requests of one kind, oldest first.
class Queue {
 public:
  void push(Stage::Pointer stage) noexcept {
    stage->next = nullptr;
    Stage*& link = first_ != nullptr ? last_->next : first_;
    link = last_ = stage.release();
    ++size_;
  }

  Stage::Pointer pop() noexcept {
    --size_;
    return Stage::Pointer(std::exchange(first_, first_->next));
  }

  [[nodiscard]] int size() const { return size_; }

 private:
  Stage* first_ = nullptr;
  Stage* last_ = nullptr;
  int size_ = 0;
};

/// Held while unpacking, so that no thread returns to the program before the data is there. It is
/// recursive because the host's progress may call MPI, as ROMIO does.
constinit std::recursive_mutex adopted_lock;
constinit bool collecting = false;
constinit Queue adopted_sends;
constinit Queue adopted_receives;

/// Tests the first `count` of `queue`, and moves those that are pending to its end.
bool collect(Queue& queue, int count) noexcept {
  if (std::exchange(collecting, true)) return false;
  bool any = false;
  for (; count > 0 && queue.size() != 0; --count) {
    Stage::Pointer stage = queue.pop();
    int complete = 0;
    MPI_Status status{};
    // Unlike a test, this calls no error handler under Open MPI.
    STRIDEPACK_HOST(Request_get_status)(stage->request, &complete, &status);
    if (complete == 0) {
      queue.push(std::move(stage));
      continue;
    }
    any = true;
    STRIDEPACK_HOST(Request_free)(&stage->request);
    if (!stage->expecting()) continue;
    stage->deliver(&status);
    freed_receives.fetch_sub(1, std::memory_order_release);
  }
  collecting = false;
  return any;
}

/// The last callback of `MPI_Finalize`. Hands the pending requests back, but keeps their stages.
int let_go(MPI_Comm /*comm*/, int /*keyval*/, void* /*value*/, void* /*state*/) {
  const std::scoped_lock lock(adopted_lock);
  hand_back_sends();
  collect(adopted_receives, adopted_receives.size());
  for (int left = adopted_receives.size(); left > 0; --left) {
    Stage::Pointer stage = adopted_receives.pop();
    STRIDEPACK_HOST(Request_free)(&stage->request);
    adopted_receives.push(std::move(stage));
  }
  freed_receives = 0;
  return MPI_SUCCESS;
}

}  // namespace

void attach(MPI_Request request, Stage::Pointer stage) noexcept {
  Slot* slot = slots.find(request);
  if (slot == nullptr) {
    slots.insert(request, [](Slot& /*empty*/) {});
    slot = slots.find(request);
    if (slot == nullptr) stop("out of memory");
  }
  slot->receives.store(stage->expecting(), std::memory_order_relaxed);
  stages_in_flight.fetch_add(1, std::memory_order_relaxed);
  // Hosts give one handle to all sends that complete at once. So a stage that is there already is
  // done with, and whichever request takes the new one may end it.
  if (const Stage::Pointer done(slot->stage.exchange(stage.release())); done) {
    stages_in_flight.fetch_sub(1, std::memory_order_relaxed);
  }
}

Stage::Pointer detach(MPI_Request request) noexcept {
  Slot* slot = slots.find(request);
  if (slot == nullptr || slot->stage.load(std::memory_order_relaxed) == nullptr) return nullptr;
  Stage::Pointer stage(slot->stage.exchange(nullptr));
  if (stage) stages_in_flight.fetch_sub(1, std::memory_order_relaxed);
  return stage;
}

Stage* attached_receive(MPI_Request request) noexcept {
  const Slot* slot = slots.find(request);
  return slot != nullptr && slot->receives.load(std::memory_order_relaxed) ? slot->stage.load()
                                                                           : nullptr;
}

void adopt(MPI_Request request, Stage::Pointer stage) noexcept {
  const std::scoped_lock lock(adopted_lock);
  stage->request = request;
  if (stage->expecting()) {
    frees_receives = true;
    ++freed_receives;
    adopted_receives.push(std::move(stage));
    collect(adopted_receives, adopted_receives.size());
  } else {
    adopted_sends.push(std::move(stage));
    // Two for each one added keep the queue near the number that are pending.
    collect(adopted_sends, 2);
  }
}

bool collect_freed_requests() noexcept {
  const std::scoped_lock lock(adopted_lock);
  const bool any_send = collect(adopted_sends, 2);
  return collect(adopted_receives, adopted_receives.size()) || any_send;
}

void end_complete_sends() noexcept {
  const std::scoped_lock lock(adopted_lock);
  collect(adopted_sends, adopted_sends.size());
}

void hand_back_sends() noexcept {
  const std::scoped_lock lock(adopted_lock);
  end_complete_sends();
  while (adopted_sends.size() != 0) {
    Stage::Pointer stage = adopted_sends.pop();
    STRIDEPACK_HOST(Request_free)(&stage->request);
    Stage::retire(std::move(stage));
  }
}

bool start_requests() noexcept {
  const auto copy_nothing = [](MPI_Comm, int, void*, void*, void*, int* copied) {
    *copied = 0;
    return MPI_SUCCESS;
  };
  int keyval = MPI_KEYVAL_INVALID;
  // The attributes of this communicator are deleted first at the end, in reverse order of setting.
  return STRIDEPACK_HOST(Comm_create_keyval)(copy_nothing, let_go, &keyval, nullptr) ==
             MPI_SUCCESS &&
         STRIDEPACK_HOST(Comm_set_attr)(MPI_COMM_SELF, keyval, nullptr) == MPI_SUCCESS &&
         STRIDEPACK_HOST(Comm_free_keyval)(&keyval) == MPI_SUCCESS;
}

void stop_requests() noexcept {
  while (adopted_receives.size() != 0) adopted_receives.pop()->deliver(nullptr);
  while (adopted_sends.size() != 0) adopted_sends.pop();
  Stage::free_all();
}

}  // namespace stridepack::mpi::preload
