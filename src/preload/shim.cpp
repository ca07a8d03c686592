// The library that is preloaded. Every process in the environment loads it, so it needs only the C
// library, and knows nothing of any host's types. It passes each call on, until `MPI_Init` has
// loaded the module for that host.
#include "preload/shim.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace stridepack::mpi::preload {
namespace {

/// Any pointer, handle or integer.
using Word = std::uintptr_t;
using Path = std::array<char, PATH_MAX>;

Dl_info library_of(const void* address) {
  Dl_info info{};
  dladdr(address, &info);
  return info;
}

Dl_info this_library() { return library_of(reinterpret_cast<void*>(&library_of)); }

/// False past the last one. It takes a copy, since `dlopen` must wait until the list is released.
bool path_of_library(int index, Path& path) {
  struct Search {
    int index;
    Path& path;
  } search{index, path};
  const auto visit = [](dl_phdr_info* info, std::size_t /*size*/, void* data) {
    Search& wanted = *static_cast<Search*>(data);
    if (wanted.index-- != 0) return 0;
    std::snprintf(wanted.path.data(), wanted.path.size(), "%s", info->dlpi_name);
    return 1;
  };
  return dl_iterate_phdr(visit, &search) != 0;
}

/// Also searches libraries outside the global scope, as those of a Python extension are. The one
/// that has the symbol stays loaded.
void* find_symbol(void* scope, const char* name) {
  void* address = dlsym(scope, name);
  Path path;
  for (int index = 1; address == nullptr && path_of_library(index, path); ++index) {
    void* const library = dlopen(path.data(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    address = dlsym(library, name);
    if (library_of(address).dli_fbase == this_library().dli_fbase) address = nullptr;
    dlclose(library);
  }
  if (address != nullptr) dlopen(library_of(address).dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  return address;
}

void* find_function(const char* name) { return find_symbol(RTLD_NEXT, name); }

/// An executable holds its own copies of the variables that it names.
void* find_variable(const char* name) { return find_symbol(RTLD_DEFAULT, name); }

[[gnu::cold]] void* require_function(const char* name) {
  if (void* const address = find_function(name)) return address;
  std::fprintf(stderr, "stridepack: no loaded library defines %s\n", name);
  std::exit(EXIT_FAILURE);
}

/// The `MPI_` function that the shim hides if that is not a host's, or else `own`. It may be a
/// profiling tool's, or a serial stand-in such as MUMPS has, which lacks the `PMPI_` name.
[[gnu::cold]] void* tool_or(void* own, const char* profiled_name) {
  void* const host = find_function(profiled_name);
  if (host == nullptr) return require_function(profiled_name + 1);
  void* const next = dlsym(RTLD_NEXT, profiled_name + 1);
  const bool is_tool = next != nullptr && library_of(next).dli_fbase != library_of(host).dli_fbase;
  return is_tool ? next : own;
}

template <class Find, class... Words>
int call(std::atomic<void*>& target, const Find& find, Words... arguments) {
  void* function = target.load(std::memory_order_acquire);
  if (function == nullptr) [[unlikely]] {
    function = find();
    target.store(function, std::memory_order_release);
  }
  return reinterpret_cast<int (*)(Words...)>(function)(arguments...);
}

// Each has its name and its number of parameters.
#define STRIDEPACK_MPI_FUNCTIONS(each)                                                          \
  each(MPI_Init, 2) each(MPI_Init_thread, 4) each(MPI_Finalize, 0) each(MPI_Pack, 7)            \
      each(MPI_Unpack, 7) each(MPI_Type_commit, 1) each(MPI_Type_dup, 2) each(MPI_Comm_free, 1) \
          each(MPI_Comm_disconnect, 1) each(MPI_Type_free, 1)
#define STRIDEPACK_INNER_FUNCTIONS(each)                                            \
  each(opal_convertor_prepare_for_send, 4) each(opal_convertor_prepare_for_recv, 4) \
      each(opal_convertor_set_position_nocheck, 2) each(opal_convertor_raw, 4)      \
          each(opal_datatype_copy_content_same_ddt, 4) each(ucp_dt_create_generic, 3)

#define STRIDEPACK_TARGET(name, arity) constinit std::atomic<void*> target_of_##name = nullptr;
STRIDEPACK_MPI_FUNCTIONS(STRIDEPACK_TARGET)
STRIDEPACK_INNER_FUNCTIONS(STRIDEPACK_TARGET)

constinit std::atomic<void*> target_of_stridepack_pause = nullptr;

void hook(const char* name, void* handler) {
#define STRIDEPACK_HOOK(function, arity) \
  if (std::strcmp(name, #function) == 0) target_of_##function = handler;
  STRIDEPACK_MPI_FUNCTIONS(STRIDEPACK_HOOK)
  STRIDEPACK_INNER_FUNCTIONS(STRIDEPACK_HOOK)
  STRIDEPACK_HOOK(stridepack_pause, 1)
}

/// The host may be one that can't be asked for the rank, so the launcher's word is taken.
void decline(const char* reason) {
  for (const char* variable : {"PMIX_RANK", "PMI_RANK"}) {
    const char* const rank = std::getenv(variable);
    if (rank != nullptr && std::strcmp(rank, "0") != 0) return;
  }
  std::fprintf(stderr, "stridepack: leaving all calls to MPI: %s\n", reason);
}

void load_module() {
  static constinit std::atomic_flag tried;
  if (tried.test_and_set()) return;
  void* const get_version = find_function("PMPI_Get_library_version");
  if (get_version == nullptr) return decline("this MPI library does not tell its version");
  if (std::strstr(library_of(get_version).dli_fname, "libmpi_abi") != nullptr) {
    return decline("the program uses MPI's standard ABI");
  }
  // The longest that any host asks for.
  static constinit std::array<char, 8192> version{};
  int length = 0;
  reinterpret_cast<int (*)(char*, int*)>(get_version)(version.data(), &length);
  const bool open_mpi = std::strstr(version.data(), "Open MPI") == version.data();
  if (!open_mpi && std::strstr(version.data(), "MPICH") != version.data()) {
    return decline("this MPI library is neither Open MPI nor MPICH");
  }

  Path own{};
  const char* const name = realpath(this_library().dli_fname, own.data()) != nullptr
                               ? std::strrchr(own.data(), '/')
                               : nullptr;
  if (name == nullptr) return decline("the preload library has been moved");
  const char* const host = open_mpi ? "openmpi" : "mpich";
  std::array<char, PATH_MAX + 128> text;
  std::snprintf(text.data(), text.size(), "%.*s/stridepack-preload-for-%s.so",
                static_cast<int>(name - own.data()), own.data(), host);
  void* const loaded = dlopen(text.data(), RTLD_NOW | RTLD_LOCAL);
  void* const attach = loaded != nullptr ? dlsym(loaded, "stridepack_attach") : nullptr;
  if (attach == nullptr) {
    std::snprintf(text.data(), text.size(), "%s. It is built with -Dmpi_library=%s", dlerror(),
                  host);
    return decline(text.data());
  }
  static constexpr Shim shim{find_function, find_variable, hook, decline};
  reinterpret_cast<decltype(&stridepack_attach)>(attach)(shim, version.data());
}

/// The target of an MPI function that no module has hooked yet.
[[gnu::cold]] void* first_target(const std::atomic<void*>& target, const char* profiled_name) {
  if (&target == &target_of_MPI_Init || &target == &target_of_MPI_Init_thread) load_module();
  return target != nullptr ? target.load() : require_function(profiled_name);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): these are lists and names

#define STRIDEPACK_LIST_0(type)
#define STRIDEPACK_LIST_1(type) type a
#define STRIDEPACK_LIST_2(type) type a, type b
#define STRIDEPACK_LIST_3(type) type a, type b, type c
#define STRIDEPACK_LIST_4(type) type a, type b, type c, type d
#define STRIDEPACK_LIST_7(type) type a, type b, type c, type d, type e, type f, type g
#define STRIDEPACK_CALL_WITH(target, find, ...) \
  call(target, [] { return find; } __VA_OPT__(, ) __VA_ARGS__)
#define STRIDEPACK_FORWARD(name, arity, target, find)                     \
  int name(STRIDEPACK_LIST_##arity(Word)) {                               \
    return STRIDEPACK_CALL_WITH(target, find, STRIDEPACK_LIST_##arity()); \
  }
#define STRIDEPACK_EXPORT extern "C" [[gnu::visibility("default")]]

// Fortran bindings call the `PMPI_` name directly. A profiling tool gets the `MPI_` name, as it
// would without the shim, and comes back through the other.
#define STRIDEPACK_DEFINE_OWN(name, arity)                \
  constinit std::atomic<void*> front_of_##name = nullptr; \
  STRIDEPACK_FORWARD(own_##name, arity, target_of_##name, first_target(target_of_##name, "P" #name))
#define STRIDEPACK_DEFINE_MPI(name, arity)                           \
  STRIDEPACK_EXPORT int P##name(STRIDEPACK_LIST_##arity(Word)) {     \
    return own_##name(STRIDEPACK_LIST_##arity());                    \
  }                                                                  \
  STRIDEPACK_EXPORT STRIDEPACK_FORWARD(name, arity, front_of_##name, \
                                       tool_or(reinterpret_cast<void*>(own_##name), "P" #name))
#define STRIDEPACK_DEFINE_INNER(name, arity) \
  STRIDEPACK_EXPORT STRIDEPACK_FORWARD(name, arity, target_of_##name, require_function(#name))

// NOLINTEND(bugprone-macro-parentheses)

namespace {
STRIDEPACK_MPI_FUNCTIONS(STRIDEPACK_DEFINE_OWN)
}  // namespace

STRIDEPACK_MPI_FUNCTIONS(STRIDEPACK_DEFINE_MPI)
STRIDEPACK_INNER_FUNCTIONS(STRIDEPACK_DEFINE_INNER)

/// For timing with and without the library in one run: see docs/preload.md.
STRIDEPACK_EXPORT void stridepack_pause(int paused) {
  if (void* const handler = target_of_stridepack_pause)
    reinterpret_cast<void (*)(int)>(handler)(paused);
}

}  // namespace stridepack::mpi::preload
