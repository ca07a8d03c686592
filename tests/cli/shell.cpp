#include "shell.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <fstream>
#include <thread>

#include "support/system_call.hpp"

namespace stridepack::support {

pid_t Shell::start(const std::string& script) const {
  const std::string directory = path("");
  const std::string whole = R"(cd "$1" || exit; exec </dev/null >../out 2>../err
                               PATH="$2:$PATH"; export TMPDIR="$1"; )" +
                            script;
  const pid_t process = fork();
  require_call(process >= 0, "fork");
  if (process != 0) return process;
  for (const int number : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) std::signal(number, SIG_DFL);
  execl("/bin/sh", "sh", "-c", whole.c_str(), "sh", directory.c_str(), COMMAND_DIRECTORY, nullptr);
  _exit(127);
}

Outcome Shell::interrupt(const std::string& command, int signal) const {
  const pid_t process = start("exec " + command);
  std::int64_t written_bytes = 0;
  for (int i = 0; i < 30'000 && written_bytes == 0; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    std::string skipped;
    std::ifstream("/proc/" + std::to_string(process) + "/io") >> skipped >> skipped >> skipped >>
        written_bytes;
  }
  kill(process, signal);
  return finish(process);
}

Outcome Shell::finish(pid_t process) const {
  int status = 0;
  rusage usage{};
  require_call(wait4(process, &status, 0, &usage) == process, "wait4");
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read("../out"),
          read("../err"), usage.ru_maxrss};
}

}  // namespace stridepack::support
