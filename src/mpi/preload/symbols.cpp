#include "mpi/preload/symbols.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <cstdio>
#include <cstdlib>

namespace stridepack::mpi::preload {
namespace {

const void* library_of(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 ? info.dli_fbase : nullptr;
}

/// Searches libraries that are outside the global scope, as those of a Python extension are. The
/// one that has the symbol stays loaded.
void* private_symbol(const char* name) {
  static const char anchor = 0;
  for (const std::string& path : loaded_libraries()) {
    void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    void* address = dlsym(library, name);
    if (address != nullptr && library_of(address) != library_of(&anchor)) return address;
    dlclose(library);
  }
  return nullptr;
}

}  // namespace

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* result) {
        if (info->dlpi_name[0] != '\0') {
          static_cast<std::vector<std::string>*>(result)->emplace_back(info->dlpi_name);
        }
        return 0;
      },
      &paths);
  return paths;
}

void* host_function(const char* name) noexcept {
  void* address = dlsym(RTLD_NEXT, name);
  if (address == nullptr) address = private_symbol(name);
  if (address == nullptr) stop(fmt::format("no loaded MPI library defines {}", name));
  return address;
}

void* host_variable(const char* name) noexcept {
  // Not RTLD_NEXT: an executable holds its own copies of the variables that it names.
  void* address = dlsym(RTLD_DEFAULT, name);
  return address != nullptr ? address : private_symbol(name);
}

void* tool_function(const char* name, const char* host_name) noexcept {
  void* address = dlsym(RTLD_NEXT, name);
  return library_of(address) != library_of(host_function(host_name)) ? address : nullptr;
}

void stop(const std::string& message) noexcept {
  std::fprintf(stderr, "stridepack: %s\n", message.c_str());
  std::exit(EXIT_FAILURE);
}

}  // namespace stridepack::mpi::preload
