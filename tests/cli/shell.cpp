#include "shell.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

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

Outcome Shell::finish(pid_t process) const {
  int status = 0;
  rusage usage{};
  require_call(wait4(process, &status, 0, &usage) == process, "wait4");
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read("../out"),
          read("../err"), usage.ru_maxrss};
}

}  // namespace stridepack::support
