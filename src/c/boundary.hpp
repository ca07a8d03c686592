// What every function of the C API does with its arguments and its failures.
#pragma once

#include <cstdint>
#include <exception>
#include <span>

#include "base/fail.hpp"
#include "stridepack/convertor.hpp"
#include "stridepack/datatype.hpp"
#include "stridepack/stridepack.h"
#include "stridepack/view.hpp"

struct stridepack_datatype {
  stridepack::Datatype type;
  bool allocated = true;
};

struct stridepack_view {
  stridepack::View view;
};

namespace stridepack::c {

/// Carries a hook's status through the library.
struct HookFailure {
  const char* hook;
  int status;
};

/// For a `catch` block: notes the message, without allocating, and returns the status.
STRIDEPACK_API stridepack_status report_exception() noexcept;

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

/// Like `produce`, for a result that the caller may not want.
template <class Result, class Make>
stridepack_status produce_if_wanted(Result* result, const Make& make) {
  Result unwanted{};
  return produce(result != nullptr ? result : &unwanted, make);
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

inline const View& view_of(const stridepack_view* handle, const char* what = "view") {
  return required(handle, what).view;
}

/// One number for each axis.
inline Shape shape_of(const std::int64_t* values, std::int64_t rank, const char* what) {
  const std::span given = array_of(values, rank, what);
  return {given.begin(), given.end()};
}

inline Overflow overflow_of(stridepack_overflow overflow) {
  static_assert(STRIDEPACK_OVERFLOW_ERROR == static_cast<int>(Overflow::error));
  return enumerator(overflow, Overflow::error, "overflow");
}

inline Reduction reduction_of(stridepack_reduction reduction) {
  static_assert(STRIDEPACK_REDUCTION_BITWISE_XOR == static_cast<int>(Reduction::bitwise_xor));
  return enumerator(reduction, Reduction::bitwise_xor, "reduction");
}

inline stridepack_item_counts counts_for_c(const Counts& counts) {
  return {counts.items, counts.elements, counts.ends_on_item, counts.ends_on_element};
}

template <class Make>
stridepack_status new_datatype(stridepack_datatype** result, const Make& make) {
  return produce(result, [&] { return new stridepack_datatype{make()}; });
}

}  // namespace stridepack::c
