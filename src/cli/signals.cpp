#include "signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <tuple>

namespace stridepack::cli {
namespace {

/// Text that a handler may read at any moment.
class SharedText {
 public:
  constexpr SharedText() = default;
  ~SharedText() { current_ = ""; }

  [[nodiscard]] const char* get() const { return current_; }

  void set(const std::string& text) {
    auto copy = std::make_unique<const std::string>(text);
    current_ = copy->c_str();
    owner_ = std::move(copy);
  }

 private:
  std::atomic<const char*> current_ = "";
  std::unique_ptr<const std::string> owner_;
};

constinit SharedText unfinished_file;
constinit SharedText fault_message;

constinit std::atomic<bool> defers_signals = false;
constinit std::atomic<int> deferred_signal = 0;

void on_signal(int number) {
  if (defers_signals && number != SIGBUS && number != SIGQUIT) {
    deferred_signal = number;
    return;
  }
  unlink(unfinished_file.get());
  if (const char* const message = fault_message.get(); number == SIGBUS && *message != '\0') {
    std::ignore = write(STDERR_FILENO, message, std::strlen(message));
    _exit(1);
  }
  // The parent must see which signal it was: a shell stops its script on SIGINT.
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

void handle_signals() {
  // Without SA_RESTART, so that a deferred signal ends a wait for a pipe.
  struct sigaction action{};
  action.sa_handler = on_signal;
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU, SIGBUS}) {
    if (std::signal(number, SIG_IGN) != SIG_IGN) sigaction(number, &action, nullptr);
  }
  // A write past `ulimit -f` then fails like any other.
  std::signal(SIGXFSZ, SIG_IGN);
}

DeferredSignals::DeferredSignals() { defers_signals = true; }

DeferredSignals::~DeferredSignals() {
  defers_signals = false;
  if (deferred_signal != 0) on_signal(deferred_signal);
}

void DeferredSignals::poll() {
  if (deferred_signal != 0) throw std::runtime_error("interrupted");
}

void remove_on_signal(const std::string& path) { unfinished_file.set(path); }

void explain_faults_as(const std::string& message) {
  fault_message.set("stridepack: " + message + '\n');
}

}  // namespace stridepack::cli
