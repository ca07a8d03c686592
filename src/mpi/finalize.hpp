// Cleaning up while MPI still works.
#pragma once

#include <mpi.h>

#include "mpi/host.hpp"

namespace stridepack::mpi {

/// The one `T` of the process, whose `finalize()` is called at the start of `MPI_Finalize`. It is
/// never destroyed, since static objects of the program may use it as they are.
template <class T>
T& finalized_with_mpi() {
  static T* const instance = [] {
    const auto finalize = [](MPI_Comm, int, void* object, void*) {
      static_cast<T*>(object)->finalize();
      return MPI_SUCCESS;
    };
    int key = MPI_KEYVAL_INVALID;
    STRIDEPACK_CALL(Comm_create_keyval, MPI_COMM_NULL_COPY_FN, finalize, &key, nullptr);
    T* const object = new T();
    STRIDEPACK_CALL(Comm_set_attr, MPI_COMM_SELF, key, object);
    STRIDEPACK_CALL(Comm_free_keyval, &key);
    return object;
  }();
  return *instance;
}

}  // namespace stridepack::mpi
