// Coroutines that wait for requests or shared memory, so that one thread can run two protocols at
// once.
#pragma once

#include <mpi.h>

#include <array>
#include <coroutine>
#include <exception>
#include <functional>
#include <utility>

#include "exchange/backoff.hpp"
#include "mpi/host.hpp"
#include "mpi/messages/operation.hpp"

namespace stridepack::mpi {

/// In a task, `co_await operation` finishes the operation and gives its `MPI_Status`, and
/// `co_await condition` goes on once that holds.
class Task {
 public:
  using Condition = std::function<bool()>;

  struct promise_type {
    struct Awaiter : std::suspend_always {
      MPI_Status await_resume() const {
        require_success(promise->result, "a request");
        return promise->status;
      }

      promise_type* promise;
    };

    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { error = std::current_exception(); }
    Awaiter await_transform(Operation& operation) {
      awaited = &operation.request;
      return {{}, this};
    }
    std::suspend_always await_transform(const Condition& until) {
      awaited = nullptr;
      condition = &until;
      return {};
    }

    /// Whether the task can go on. Either way, the host gets to move its messages.
    bool poll() {
      int flag = 0;
      if (awaited != nullptr) {
        result = MPI_Test(awaited, &flag, &status);
        return flag != 0 || result != MPI_SUCCESS;
      }
      MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
      return (*condition)();
    }

    MPI_Request* awaited = nullptr;  ///< Null while it awaits the condition.
    const Condition* condition = nullptr;
    MPI_Status status{};
    int result = MPI_SUCCESS;
    std::exception_ptr error;
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (handle_) handle_.destroy();
  }

  /// Runs both to their ends, and then throws what the first threw, or else the second.
  static void run(const std::array<Task, 2>& tasks) {
    for (exchange::Backoff backoff; tasks[0].waits() || tasks[1].waits(); backoff.pause()) {
      for (const Task& task : tasks) {
        if (!task.waits() || !task.handle_.promise().poll()) continue;
        task.handle_.resume();
        backoff = {};
      }
    }
    for (const Task& task : tasks) {
      if (task.handle_.promise().error) std::rethrow_exception(task.handle_.promise().error);
    }
  }

 private:
  using Handle = std::coroutine_handle<promise_type>;

  explicit Task(Handle handle) : handle_(handle) {}

  [[nodiscard]] bool waits() const { return !handle_.done(); }

  Handle handle_;
};

}  // namespace stridepack::mpi
