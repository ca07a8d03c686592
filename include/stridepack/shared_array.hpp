// Arrays that the other ranks of a machine can read where they lie.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <vector>

#include "stridepack/api.h"

namespace stridepack {

namespace detail {

/// Aligned to 64 bytes. It is ordinary memory if it is short, or if the system shares no more.
STRIDEPACK_API void* allocate_shared(std::size_t bytes);
STRIDEPACK_API void free_shared(void* array) noexcept;

}  // namespace detail

namespace mpi {

template <class T>
struct SharedAllocator {
  static_assert(alignof(T) <= 64);
  using value_type = T;

  SharedAllocator() = default;
  template <class Other>
  SharedAllocator(const SharedAllocator<Other>& /*other*/) noexcept {}

  [[nodiscard]] T* allocate(std::size_t count) {
    if (count > PTRDIFF_MAX / sizeof(T)) throw std::bad_array_new_length();
    return static_cast<T*>(detail::allocate_shared(count * sizeof(T)));
  }
  void deallocate(T* array, std::size_t /*count*/) noexcept { detail::free_shared(array); }

  bool operator==(const SharedAllocator&) const = default;
};

template <class T>
using SharedVector = std::vector<T, SharedAllocator<T>>;

/// `count` zeros. When a whole step of an exchange sends long faces from this array, the ranks of
/// this machine copy them straight into their own. The call is local, and needs no running MPI. The
/// child of a `fork` shares the array with its parent.
template <class T>
SharedVector<T> allocate(std::size_t count) {
  return SharedVector<T>(count);
}

}  // namespace mpi
}  // namespace stridepack
