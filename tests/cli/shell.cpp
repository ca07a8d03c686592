#include "shell.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

namespace stridepack::support {
namespace {

namespace fs = std::filesystem;

void require(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

}  // namespace

Shell::Shell() {
  std::string pattern = fs::temp_directory_path() / "stridepack-test-XXXXXX";
  require(mkdtemp(pattern.data()) != nullptr, "mkdtemp");
  root_ = pattern;
  fs::create_directory(path(""));
}

Shell::~Shell() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

pid_t Shell::start(const std::string& script) const {
  const std::string directory = path("");
  const std::string whole = R"(cd "$1" || exit; exec </dev/null >../out 2>../err
                               PATH="$2:$PATH"; export TMPDIR="$1"; )" +
                            script;
  const pid_t process = fork();
  require(process >= 0, "fork");
  if (process != 0) return process;
  for (const int number : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) std::signal(number, SIG_DFL);
  execl("/bin/sh", "sh", "-c", whole.c_str(), "sh", directory.c_str(), COMMAND_DIRECTORY, nullptr);
  _exit(127);
}

Outcome Shell::finish(pid_t process) const {
  int status = 0;
  rusage usage{};
  require(wait4(process, &status, 0, &usage) == process, "wait4");
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read("../out"),
          read("../err"), usage.ru_maxrss};
}

fs::path Shell::path(const std::string& name) const { return root_ / "files" / name; }

std::string Shell::read(const std::string& name) const {
  std::ifstream file(path(name), std::ios::binary);
  require(file.is_open(), name.c_str());
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

void Shell::write(const std::string& name, const std::string& contents) const {
  require((std::ofstream(path(name), std::ios::binary) << contents << std::flush).good(), "write");
}

std::map<std::string, std::string> Shell::files() const {
  std::map<std::string, std::string> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(path(""))) {
    const std::string name = entry.path().filename();
    files[name] = fs::is_regular_file(entry.symlink_status()) ? read(name) : "";
  }
  return files;
}

}  // namespace stridepack::support
