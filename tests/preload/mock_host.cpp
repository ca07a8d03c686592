// Lies between the preload library and the real host, and makes that look as MOCK_HOST says:
// `version=TEXT`, `larger=CLASS`, `wrong_size`, `wrong_bytes` or `other_convertor`.
#include <dlfcn.h>
#include <mpi.h>

#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

#include "preload/open_mpi/internals.hpp"

namespace {

namespace opal = stridepack::mpi::preload::opal;

/// What follows `name`, or null for another setting.
const char* setting(std::string_view name) {
  const char* const text = std::getenv("MOCK_HOST");
  return text != nullptr && std::string_view(text).starts_with(name) ? text + name.size() : nullptr;
}

template <class... Arguments>
int pass_on(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

extern "C" {

int PMPI_Get_library_version(char* version, int* resultlen) {
  if (const char* const name = setting("larger=")) {
    static_cast<opal::Class*>(dlsym(RTLD_DEFAULT, name))->object_bytes += 24;
  }
  const char* const text = setting("version=");
  if (text == nullptr) return pass_on(__func__, version, resultlen);
  *resultlen = static_cast<int>(std::strlen(text));
  std::memcpy(version, text, *resultlen + 1);
  return MPI_SUCCESS;
}

int PMPI_Type_size_x(MPI_Datatype datatype, MPI_Count* size) {
  const int status = pass_on(__func__, datatype, size);
  if (setting("wrong_size") != nullptr) ++*size;
  return status;
}

/// Only the first call, which is the self-test's, goes wrong.
int PMPI_Pack(const void* inbuf, int incount, MPI_Datatype datatype, void* outbuf, int outsize,
              int* position, MPI_Comm comm) {
  static bool first = true;
  const int status = pass_on(__func__, inbuf, incount, datatype, outbuf, outsize, position, comm);
  if (std::exchange(first, false) && setting("wrong_bytes") != nullptr) {
    ++*static_cast<char*>(outbuf);
  }
  return status;
}

int opal_convertor_prepare_for_send(opal::Convertor* convertor, const opal::Type* type,
                                    std::size_t count, const void* buffer) {
  const int status = pass_on(__func__, convertor, type, count, buffer);
  if (setting("other_convertor") != nullptr) convertor->description = &type->as_built;
  return status;
}
}
