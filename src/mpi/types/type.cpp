#include <utility>

#include "mpi/host.hpp"
#include "mpi/types/contents.hpp"
#include "stridepack/mpi.hpp"

namespace stridepack::mpi {

Type::Type() noexcept : handle_(MPI_DATATYPE_NULL) {}

Type::Type(Type&& other) noexcept : Type() { std::swap(handle_, other.handle_); }

Type& Type::operator=(Type&& other) noexcept {
  Type taken(std::move(other));
  std::swap(handle_, taken.handle_);
  return *this;
}

Type::~Type() try {
  if (handle_ != MPI_DATATYPE_NULL && running() && !Envelope(handle_).predefined()) {
    STRIDEPACK_HOST(Type_free)(&handle_);
  }
} catch (const Error&) {
  // The host does not know the handle, so there is nothing to free.
  return;
}

}  // namespace stridepack::mpi
