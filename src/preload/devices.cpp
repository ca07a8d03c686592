#include "preload/devices.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <new>
#include <string>
#include <string_view>
#include <vector>

namespace stridepack::mpi::preload {
namespace {

// From CUDA's driver API, which every CUDA program loads, even with a static runtime.
using CuPointerGetAttributes = int (*)(unsigned count, int* attributes, void** values,
                                       unsigned long long address);
constexpr int cuda_success = 0;
constexpr int cuda_error_not_initialized = 3;
constexpr int cuda_attribute_memory_type = 2;
constexpr int cuda_attribute_is_managed = 8;
constexpr unsigned cuda_memory_type_host = 1;

constexpr std::string_view cuda_driver = "libcuda.so";
/// AMD's and Intel's. They are not asked, so all calls go to the host once one is loaded.
constexpr std::array other_runtimes = {"libamdhip64", "libhsa-runtime64", "libze_loader"};

constinit std::atomic<CuPointerGetAttributes> ask_cuda = nullptr;
constinit std::atomic<bool> has_other_runtime = false;
/// The loader's count of loads when the two above were last brought up to date.
constinit std::atomic<unsigned long long> loads_seen = 0;

constinit void* pin = nullptr;

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* result) {
        static_cast<std::vector<std::string>*>(result)->emplace_back(info->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

unsigned long long loads() {
  unsigned long long count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* result) {
        *static_cast<unsigned long long*>(result) = info->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

/// Holds no lock, because a library's constructor may call MPI while it holds the loader's.
void find_runtimes() try {
  const unsigned long long count = loads();
  if (count == loads_seen) return;
  for (const std::string& path : loaded_libraries()) {
    const std::string_view file = std::string_view(path).substr(path.rfind('/') + 1);
    if (std::ranges::any_of(other_runtimes, [&](auto name) { return file.starts_with(name); })) {
      has_other_runtime = true;
    } else if (file.starts_with(cuda_driver) && ask_cuda == nullptr) {
      // Never closed, so that the function stays valid.
      void* driver = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
      if (driver == nullptr) continue;
      ask_cuda = reinterpret_cast<CuPointerGetAttributes>(dlsym(driver, "cuPointerGetAttributes"));
      if (ask_cuda == nullptr) has_other_runtime = true;
    }
  }
  loads_seen = count;
} catch (const std::bad_alloc&) {
  has_other_runtime = true;
}

bool cuda_disowns(std::uintptr_t address) {
  if (address == 0) return false;
  // Both stay zero for an address that CUDA does not know.
  unsigned memory_type = 0;
  unsigned is_managed = 0;
  std::array attributes = {cuda_attribute_memory_type, cuda_attribute_is_managed};
  std::array<void*, 2> values = {&memory_type, &is_managed};
  const int status = ask_cuda.load()(attributes.size(), attributes.data(), values.data(), address);
  return status == cuda_error_not_initialized ||
         (status == cuda_success && memory_type <= cuda_memory_type_host && is_managed == 0);
}

link_map* last_library() noexcept {
  link_map* last = nullptr;
  // The loader's list holds still during the callback.
  dl_iterate_phdr(
      [](dl_phdr_info* /*info*/, std::size_t /*size*/, void* result) {
        link_map* library = _r_debug.r_map;
        while (library != nullptr && library->l_next != nullptr) library = library->l_next;
        *static_cast<link_map**>(result) = library;
        return 1;
      },
      static_cast<void*>(&last));
  return last;
}

}  // namespace

// The last library is the module, one that it needs, or one that the host has loaded since. So
// holding it does not keep the program from unloading one of its own.
void start_device_watch() noexcept {
  link_map* last = last_library();
  if (last == nullptr) return;
  pin = dlopen(last->l_name, RTLD_LAZY | RTLD_NOLOAD);
  find_runtimes();
  if (pin != nullptr && ask_cuda == nullptr && !has_other_runtime) last_library_without_gpu = last;
}

void stop_device_watch() noexcept {
  last_library_without_gpu = nullptr;
  if (pin != nullptr) dlclose(pin);
  pin = nullptr;
}

bool all_host_memory(std::initializer_list<std::uintptr_t> addresses) noexcept {
  find_runtimes();
  return !has_other_runtime &&
         (ask_cuda == nullptr || std::ranges::all_of(addresses, cuda_disowns));
}

}  // namespace stridepack::mpi::preload
