// What every function of the C API does with its arguments and its failures.
#pragma once

#include <cstdint>
#include <exception>
#include <span>

#include "base/fail.hpp"
#include "stridepack/datatype.hpp"
#include "stridepack/stridepack.h"

struct stridepack_datatype {
  stridepack::Datatype type;
  bool allocated = true;
};

namespace stridepack::c {

/// Carries a hook's status through the library.
struct HookFailure {
  const char* hook;
  int status;
};

/// For a `catch` block: notes the message, without allocating, and returns the status.
stridepack_status report_exception() noexcept;

template <class Work>
stridepack_status guarded(const Work& work) {
  try {
    work();
    return STRIDEPACK_OK;
  } catch (...) {
    // A thread that exits or is cancelled in a hook unwinds with no C++ exception, and must go on.
    if (!std::current_exception()) throw;
    return report_exception();
  }
}

template <class T>
T& required(T* pointer, const char* what) {
  if (pointer == nullptr) detail::fail(ErrorCode::invalid_argument, "{} is null", what);
  return *pointer;
}

/// Stores what `make()` returns.
template <class Result, class Make>
stridepack_status produce(Result* result, const Make& make) {
  return guarded([&] {
    Result& place = required(result, "result");
    place = make();
  });
}

template <class T>
std::span<T> array_of(T* values, std::int64_t count, const char* what) {
  if (count < 0) {
    detail::fail(ErrorCode::invalid_argument, "the length of {} is negative: {}", what, count);
  }
  if (count != 0) required(values, what);
  return {values, static_cast<std::size_t>(count)};
}

template <class T>
std::span<T> array_of(T* values, std::size_t count, const char* what) {
  if (count > INT64_MAX) {
    detail::fail(ErrorCode::invalid_argument, "the length of {} is too large: {}", what, count);
  }
  return array_of(values, static_cast<std::int64_t>(count), what);
}

/// The C constants of each enumeration count from zero, in the C++ order.
template <class Enum>
Enum enumerator(int value, Enum last, const char* what) {
  if (value < 0 || value > static_cast<int>(last)) {
    detail::fail(ErrorCode::invalid_argument, "{} is no {}", value, what);
  }
  return static_cast<Enum>(value);
}

inline const Datatype& type_of(const stridepack_datatype* handle, const char* what = "type") {
  return required(handle, what).type;
}

}  // namespace stridepack::c
