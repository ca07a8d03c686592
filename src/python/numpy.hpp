// What the extension needs of NumPy's binary interface, version 2, so that it builds without NumPy.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "python/arguments.hpp"

namespace stridepack::python {

/// The start of `PyArray_Descr`, and of what follows it in all but the newest kinds of dtype.
struct NumpyDtype {
  /// Those of the built-in numbers are lower.
  static constexpr int number_limit = 24;

  static const NumpyDtype& of(nb::handle dtype) {
    return *reinterpret_cast<const NumpyDtype*>(dtype.ptr());
  }

  [[nodiscard]] bool has_objects() const { return (flags & 1) != 0; }
  [[nodiscard]] bool has_fields() const {
    constexpr int first_new_kind = 2056;
    return number >= 0 && number < first_new_kind && names != nullptr;
  }
  /// Whether its number says all about it.
  [[nodiscard]] bool is_plain() const {
    return number >= 0 && number < number_limit && (byte_order == '=' || byte_order == '|') &&
           names == nullptr;
  }

  PyObject head;
  PyTypeObject* scalar_type;
  char kind;
  char code;
  char byte_order;
  int number;
  std::uint64_t flags;
  std::intptr_t item_bytes;
  std::intptr_t alignment;
  PyObject* metadata;
  std::intptr_t hash;
  std::array<void*, 2> reserved;
  void* subarray;
  PyObject* fields;
  PyObject* names;
};

/// The package's formats of the plain dtypes, by their numbers.
inline constinit std::array<const Format*, NumpyDtype::number_limit> plain_formats{};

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
  [[nodiscard]] const Format* format() const {
    const NumpyDtype& element = NumpyDtype::of(dtype);
    return element.is_plain() ? plain_formats[element.number] : format_in(package.formats, dtype);
  }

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

/// By `PyArray_DescrFromType`, for a number below `NumpyDtype::number_limit`.
inline nb::object numpy_dtype(int number) {
  return owned(numpy_function<PyObject*(int)>(45)(number));
}

/// An array in C order, by `PyArray_NewFromDescr`.
inline nb::object empty_array(int rank, const std::intptr_t* shape, nb::handle dtype) {
  using New = PyObject*(PyObject*, PyObject*, int, const std::intptr_t*, const std::intptr_t*,
                        void*, int, PyObject*);
  return owned(numpy_function<New>(94)(package.ndarray.ptr(), dtype.inc_ref().ptr(), rank, shape,
                                       nullptr, nullptr, 0, nullptr));
}

}  // namespace stridepack::python
