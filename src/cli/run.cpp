#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <new>
#include <stdexcept>
#include <string>
#include <system_error>

#include "commands.hpp"

namespace stridepack::cli {
namespace {

// As in a shell.
constexpr int not_executable_status = 126;
constexpr int not_found_status = 127;

/// Relative to the command: in a build tree, or in an installation wherever that now lies.
std::string preload_library() {
  namespace fs = std::filesystem;
  const fs::path own_folder = fs::read_symlink("/proc/self/exe").parent_path();
  fs::path library;
  for (const fs::path& folder :
       {fs::path("../preload"),
        fs::path(STRIDEPACK_LIBDIR).lexically_relative(STRIDEPACK_BINDIR)}) {
    library = (own_folder / folder / "libstridepack-preload.so").lexically_normal();
    if (access(library.c_str(), R_OK) == 0) return library;
  }
  throw std::runtime_error(
      fmt::format("there is no {}. It is built with -Dmpi=enabled", library.string()));
}

}  // namespace

void run_preloaded(char** command) {
  std::string libraries = preload_library();
  // The loader splits at the first two and expands the last, and has no way to quote them.
  if (libraries.find_first_of(" :$") != std::string::npos) {
    throw std::runtime_error(fmt::format(
        "LD_PRELOAD can't hold {}. Move stridepack to a path without spaces, colons or '$'",
        libraries));
  }
  // A sanitizer's runtime must stay first.
  if (const char* const others = std::getenv("LD_PRELOAD"); others != nullptr && *others != '\0') {
    libraries = fmt::format("{}:{}", others, libraries);
  }
  if (setenv("LD_PRELOAD", libraries.c_str(), 1) != 0) throw std::bad_alloc();
  execvp(command[0], command);
  const int error = errno;
  fmt::print(stderr, "stridepack: can't run {}: {}\n", command[0],
             std::generic_category().message(error));
  std::exit(error == ENOENT ? not_found_status : not_executable_status);
}

}  // namespace stridepack::cli
