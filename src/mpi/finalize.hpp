// Cleaning up while MPI still works.
#pragma once

#include <mpi.h>

#include "mpi/host.hpp"

namespace stridepack::mpi {

/// Has `MPI_Finalize` call `object.finalize()` at its start. Later objects come first.
template <class T>
void finalize_with_mpi(T& object) {
  const auto finalize = [](MPI_Comm, int, void* address, void*) {
    static_cast<T*>(address)->finalize();
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  STRIDEPACK_CALL(Comm_create_keyval, MPI_COMM_NULL_COPY_FN, finalize, &key, nullptr);
  STRIDEPACK_CALL(Comm_set_attr, MPI_COMM_SELF, key, &object);
  STRIDEPACK_CALL(Comm_free_keyval, &key);
}

/// The one `T` of the process. It is never destroyed, since static objects of the program may use
/// it as they are.
template <class T>
T& finalized_with_mpi() {
  static T* const instance = [] {
    T* const object = new T();
    finalize_with_mpi(*object);
    return object;
  }();
  return *instance;
}

}  // namespace stridepack::mpi
