// What the extension needs of NumPy's binary interface, version 2, so that it builds without NumPy.
#pragma once

#include <cstddef>
#include <cstdint>

#include "python/arguments.hpp"

namespace stridepack::python {

/// The start of `PyArrayObject`.
struct NumpyArray {
  static const NumpyArray& of(nb::handle array) {
    return *reinterpret_cast<const NumpyArray*>(array.ptr());
  }

  /// Also true of the results of `broadcast_arrays`, for which NumPy warns of a write.
  [[nodiscard]] bool read_only() const {
    constexpr unsigned writeable = 0x400;
    constexpr unsigned warns_on_write = 1U << 31;
    return (flags & (writeable | warns_on_write)) != writeable;
  }
  /// Null for a dtype that is none of stridepack's.
  [[nodiscard]] const Format* format() const { return format_in(package.formats, dtype); }

  PyObject head;
  std::byte* data;
  int rank;
  const std::intptr_t* shape;
  const std::intptr_t* strides_bytes;
  PyObject* base;
  PyObject* dtype;
  unsigned flags;
};

/// The entry of the table `_ARRAY_API` with this number.
template <class Function>
Function* numpy_function(int number) {
  return reinterpret_cast<Function*>(package.numpy_api[number]);
}

/// By `PyArray_GetNDArrayCVersion`.
inline bool knows_numpy() { return numpy_function<unsigned()>(0)() >> 24 == 2; }

/// An array in C order, by `PyArray_NewFromDescr`.
inline nb::object empty_array(int rank, const std::intptr_t* shape, nb::handle dtype) {
  using New = PyObject*(PyObject*, PyObject*, int, const std::intptr_t*, const std::intptr_t*,
                        void*, int, PyObject*);
  PyObject* const array = numpy_function<New>(94)(package.ndarray.ptr(), dtype.inc_ref().ptr(),
                                                  rank, shape, nullptr, nullptr, 0, nullptr);
  if (array == nullptr) throw nb::python_error();
  return nb::steal(array);
}

}  // namespace stridepack::python
