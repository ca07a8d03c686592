#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <new>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <system_error>

#include "commands.hpp"

namespace stridepack::cli {
namespace {

namespace fs = std::filesystem;

// As in a shell.
constexpr int not_executable_status = 126;
constexpr int not_found_status = 127;

/// Relative to a command: in a build tree, or in an installation wherever that now lies.
std::optional<fs::path> library_of(const fs::path& command) {
  std::error_code missing;
  const fs::path own_folder = canonical(command, missing).parent_path();
  if (missing) return std::nullopt;
  for (const fs::path& folder :
       {fs::path("../preload"),
        fs::path(STRIDEPACK_LIBDIR).lexically_relative(STRIDEPACK_BINDIR)}) {
    fs::path library = (own_folder / folder / "libstridepack-preload.so").lexically_normal();
    if (access(library.c_str(), R_OK) == 0) return library;
  }
  return std::nullopt;
}

/// The wheel's command has none, and in a virtual environment it hides an installation that has.
std::string preload_library() {
  const fs::path own = fs::read_symlink("/proc/self/exe");
  if (const std::optional library = library_of(own)) return *library;
  const char* const path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    // What is preloaded must not depend on the working directory.
    if (!folder.starts_with('/')) continue;
    if (const std::optional library = library_of(folder + "/stridepack")) return *library;
  }
  throw std::runtime_error(fmt::format(
      "{} came without the preload library, as pip's command does, and no other stridepack in PATH "
      "has it. Use the command that Meson installs with -Dmpi=enabled, or add its folder to PATH",
      own.string()));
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
  const fs::path program = command[0];
  if (std::error_code missing;
      error == ENOENT && !program.has_parent_path() && is_regular_file(program, missing)) {
    fmt::print(stderr, "For the one in this folder, write ./{}\n", command[0]);
  }
  std::exit(error == ENOENT ? not_found_status : not_executable_status);
}

}  // namespace stridepack::cli
