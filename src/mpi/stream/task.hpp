// Coroutines that wait for the host's requests, so that one thread can run two protocols at once.
#pragma once

#include <mpi.h>

#include <array>
#include <coroutine>
#include <exception>
#include <utility>

#include "mpi/host.hpp"
#include "mpi/messages/operation.hpp"

namespace stridepack::mpi {

/// In a task, `co_await operation` finishes the operation and gives its `MPI_Status`.
class Task {
 public:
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

    MPI_Request* awaited = nullptr;  ///< Not a null request.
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
    while (tasks[0].waits() || tasks[1].waits()) {
      std::array<MPI_Request, 2> requests = {tasks[0].request(), tasks[1].request()};
      int index = MPI_UNDEFINED;
      MPI_Status status;
      const int result = MPI_Waitany(2, requests.data(), &index, &status);
      if (index == MPI_UNDEFINED) index = tasks[0].waits() ? 0 : 1;
      promise_type& promise = tasks[index].handle_.promise();
      *promise.awaited = requests[index];
      promise.status = status;
      promise.result = result;
      tasks[index].handle_.resume();
    }
    for (const Task& task : tasks) {
      if (task.handle_.promise().error) std::rethrow_exception(task.handle_.promise().error);
    }
  }

 private:
  using Handle = std::coroutine_handle<promise_type>;

  explicit Task(Handle handle) : handle_(handle) {}

  [[nodiscard]] bool waits() const { return !handle_.done(); }
  [[nodiscard]] MPI_Request request() const {
    return waits() ? *handle_.promise().awaited : MPI_REQUEST_NULL;
  }

  Handle handle_;
};

}  // namespace stridepack::mpi
