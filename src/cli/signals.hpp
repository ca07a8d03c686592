// What happens when a signal ends the command.
#pragma once

#include <string>

namespace stridepack::cli {

/// Installs the handlers. A signal that the caller ignores stays ignored.
void handle_signals();

/// While it lives, a signal that asks the command to end makes `poll` throw, so that a save can
/// clean up. The destructor then ends the command by that signal.
class DeferredSignals {
 public:
  DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals();

  static void poll();
};

/// Names the one file that a fatal signal removes. Empty for none.
void remove_on_signal(const std::string& path);

/// Sets the message for a fault in a mapped file, after which the command exits with 1.
void explain_faults_as(const std::string& message);

}  // namespace stridepack::cli
