// Runs the `main` of a module whose MPI library stays private, as that of a Python extension does.
#include <dlfcn.h>

int main(int argc, char** argv) {
  void* module = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) return 2;
  return reinterpret_cast<int (*)(int, char**)>(dlsym(module, "main"))(argc - 1, argv + 1);
}
