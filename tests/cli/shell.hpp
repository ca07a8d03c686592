// Runs the command as users do: from a shell, among files.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <string>

namespace stridepack::support {

struct Outcome {
  int status = 0;  ///< The exit status, or the negated number of the fatal signal.
  std::string out;
  std::string err;
  long peak_memory_kib = 0;
};

/// A scratch directory, in which scripts find `stridepack` on their PATH.
class Shell {
 public:
  Shell();
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;
  ~Shell();

  [[nodiscard]] pid_t start(const std::string& script) const;
  [[nodiscard]] Outcome finish(pid_t process) const;
  [[nodiscard]] Outcome run(const std::string& script) const { return finish(start(script)); }

  [[nodiscard]] std::filesystem::path path(const std::string& name) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  void write(const std::string& name, const std::string& contents) const;
  /// Every entry, hidden ones too, with its contents if it is a regular file.
  [[nodiscard]] std::map<std::string, std::string> files() const;

 private:
  std::filesystem::path root_;
};

}  // namespace stridepack::support
