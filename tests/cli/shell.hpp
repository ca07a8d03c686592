// Runs the command as users do: from a shell, among files.
#pragma once

#include <sys/types.h>

#include <string>

#include "support/scratch_directory.hpp"

namespace stridepack::support {

struct Outcome {
  int status = 0;  ///< The exit status, or the negated number of the fatal signal.
  std::string out;
  std::string err;
  long peak_memory_kib = 0;
};

/// A scratch directory, in which scripts find `stridepack` on their PATH.
class Shell : public ScratchDirectory {
 public:
  [[nodiscard]] Outcome run(const std::string& script) const { return finish(start(script)); }
  /// Sends the signal once the command has written something, even to a file without a name.
  [[nodiscard]] Outcome interrupt(const std::string& command, int signal) const;

 private:
  [[nodiscard]] pid_t start(const std::string& script) const;
  [[nodiscard]] Outcome finish(pid_t process) const;
};

}  // namespace stridepack::support
