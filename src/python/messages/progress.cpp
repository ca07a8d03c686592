#include "python/messages/progress.hpp"

#include <chrono>
#include <mutex>
#include <thread>

#include "exchange/backoff.hpp"

namespace stridepack::python {
namespace {

using namespace std::chrono_literals;

/// It is never destroyed, since MPI may use an operation's memory until it is finalized.
struct Operations {
  static Operations& instance() {
    static auto* const operations = new Operations;
    return *operations;
  }

  /// One that throws is over.
  template <class Step>
  void guard(const std::shared_ptr<Operation>& operation, const Step& step) {
    if (operation->over || operation->attempt(step)) return;
    if (operation->has_flights()) broken.push_back(operation);
    operation->over = true;
  }

  bool advance_from(std::size_t first) {
    bool moved = false;
    for (std::size_t i = first; i < pending.size(); ++i) {
      guard(pending[i], [&] { moved = pending[i]->advance({pending.data(), i}) || moved; });
    }
    const auto is_over = [](const auto& each) { return each->over.load(); };
    if (std::any_of(pending.begin() + std::ptrdiff_t(first), pending.end(), is_over)) {
      take_gil();
      std::erase_if(pending, is_over);
    }
    busy.store(!pending.empty(), std::memory_order_relaxed);
    if (first == 0) attended.store(true, std::memory_order_relaxed);
    return moved;
  }

  std::mutex mutex;
  std::vector<std::shared_ptr<Operation>> pending;  ///< In the order of their starts.
  std::vector<std::shared_ptr<Operation>> broken;   ///< MPI may still hold their memory.
  bool stopped = false;
  // Hints for the thread that serves.
  std::atomic<bool> busy = false;
  std::atomic<bool> attended = false;
};

constinit thread_local bool has_turn = false;

/// Counted in turns of a wait, each of which copies a tile at most, or takes under a microsecond.
constexpr unsigned turns_per_look_around = 1024;
constexpr unsigned turns_with_gil = 64;

/// Until nothing has moved for a moment.
void serve_once(Operations& operations) {
  constexpr auto patience = 200us;
  auto end = std::chrono::steady_clock::now();
  exchange::Backoff backoff;
  do {
    backoff.pause();
    const Turn turn;
    if (!operations.stopped && operations.advance_from(0)) {
      end = std::chrono::steady_clock::now() + patience;
    }
    drop_gil();
  } while (operations.busy && std::chrono::steady_clock::now() < end);
}

}  // namespace

Turn::Turn() {
  if (has_turn) {
    detail::fail(ErrorCode::invalid_argument,
                 "a finalizer or a signal's handler can't send or receive within such a call");
  }
  std::mutex& mutex = Operations::instance().mutex;
  if (!mutex.try_lock()) {
    drop_gil();
    mutex.lock();
  }
  has_turn = true;
}

Turn::~Turn() {
  has_turn = false;
  Operations::instance().mutex.unlock();
}

bool Turn::is_held() { return has_turn; }

void post(const std::shared_ptr<Operation>& operation) {
  if (operation->over) return;
  Operations& operations = Operations::instance();
  auto& pending = operations.pending;
  const Turn turn;
  if (pending.size() == pending.capacity()) pending.reserve(2 * pending.size() + 1);
  operation->start(pending);
  pending.push_back(operation);
  operations.advance_from(pending.size() - 1);
}

bool advance_all() {
  const Turn turn;
  return Operations::instance().advance_from(0);
}

void wait_until_over(const Operation& operation) {
  exchange::Backoff backoff;
  for (unsigned turns = 1; !operation.over; ++turns) {
    if (!advance_all()) {
      if (turns > turns_with_gil) drop_gil();
      backoff.pause();
    }
    if (turns % turns_per_look_around != 0) continue;
    check_signals();
    // A wait for a pipe calls no MPI, on which the program's other messages may depend.
    mpi4py::iprobe(nb::object(host.module.attr("COMM_SELF")));
  }
}

void serve() {
  constexpr auto nap = 1ms;
  constexpr auto long_nap = 20ms;
  constexpr int naps_until_long = 1000;
  Operations& operations = Operations::instance();
  const ReturnsWithGil returns;
  drop_gil();
  for (int idle_naps = 0;;) {
    std::this_thread::sleep_for(idle_naps < naps_until_long ? nap : long_nap);
    const bool attended = operations.attended.exchange(false);
    idle_naps = attended || operations.busy ? 0 : std::min(idle_naps + 1, naps_until_long);
    if (attended || !operations.busy) continue;
    serve_once(operations);
    operations.attended = false;
  }
}

void stop_serving() {
  Operations& operations = Operations::instance();
  const Turn turn;
  operations.stopped = true;
  for (const auto& each : operations.pending) operations.guard(each, [&] { each->give_up(); });
}

}  // namespace stridepack::python
