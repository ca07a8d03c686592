#include "support/crash_note.hpp"

#include <unistd.h>

#include <csignal>

namespace stridepack::support {
namespace {

std::string_view note;
struct sigaction usual_on_fault;
struct sigaction usual_on_abort;

void restore_handlers() {
  sigaction(SIGSEGV, &usual_on_fault, nullptr);
  sigaction(SIGABRT, &usual_on_abort, nullptr);
}

/// On return the fault or the abort comes again, now to the usual handler.
void print_note(int /*signal*/) {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, note.data(), note.size());
  restore_handlers();
}

}  // namespace

CrashNote::CrashNote(std::string_view text) {
  note = text;
  struct sigaction action = {};
  action.sa_handler = print_note;
  sigaction(SIGSEGV, &action, &usual_on_fault);
  sigaction(SIGABRT, &action, &usual_on_abort);
}

CrashNote::~CrashNote() { restore_handlers(); }

}  // namespace stridepack::support
