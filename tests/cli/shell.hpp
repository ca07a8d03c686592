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
  [[nodiscard]] pid_t start(const std::string& script) const;
  [[nodiscard]] Outcome finish(pid_t process) const;
  [[nodiscard]] Outcome run(const std::string& script) const { return finish(start(script)); }
};

}  // namespace stridepack::support
