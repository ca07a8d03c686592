// Python's objects as plain arguments of the core, which checks their values. Each function throws
// `WrongType` for an object of another kind, and `what` names the argument.
#pragma once

#include <cstdint>
#include <string>

#include "python/binding.hpp"
#include "stridepack/options.hpp"
#include "stridepack/view_copy.hpp"

namespace stridepack::python {

/// What the package tells the extension when it is imported. The extension imports nothing itself,
/// so that the build can load it without NumPy.
struct Package {
  /// The module of the exceptions.
  nb::handle errors;
  nb::handle ndarray;
  void* const* numpy_api = nullptr;
  /// From NumPy's dtypes to formats.
  nb::handle formats;
  // The package's functions of these names.
  nb::handle format_of;
  nb::handle exact_dtype;
  nb::handle data_spans;
  nb::handle view_of;
  /// From a communicator to its `Mailbox`.
  nb::handle mailbox_of;
};
inline constinit Package package;

/// A `dict`, which for type checkers may also be a `TypedDict`.
using Keywords = nb::typed<nb::mapping, nb::str, nb::object>;

/// Its `str`, with escapes for what UTF-8 lacks.
std::string text_of(nb::handle object);
std::string type_name_of(nb::handle object);

std::int64_t integer_of(nb::handle number, const char* what);
int clamped_int_of(nb::handle number, const char* what);
/// A shape or strides, of which one may stand alone.
Shape integers_of(nb::handle numbers, const char* what);
/// From 0 to before `rank`. Throws `out_of_bounds`.
int axis_of(nb::handle axis, int rank);

Format format_of(nb::handle dtype);
/// From a dict that never changes. Null if it lacks the dtype.
inline const Format* format_in(nb::handle formats, nb::handle dtype) {
  PyObject* const format = PyDict_GetItemWithError(formats.ptr(), dtype.ptr());
  if (format != nullptr) return nb::inst_ptr<Format>(format);
  PyErr_Clear();
  return nullptr;
}
/// For a use that sets the byte order itself, as `reason` says.
Dtype native_dtype(const Format& format, std::string_view reason);

Overflow overflow_of(nb::handle name);
Reduction reduction_of(nb::handle name);

int default_threads(std::int64_t size_bytes);
/// The default for `threads` suits a copy of so many elements.
CopyOptions copy_options_of(nb::handle overflow, nb::handle threads, std::int64_t elements);
/// From the keywords of a convertor, whose stream has about `size_bytes`.
Options options_of(const Keywords& keywords, std::int64_t size_bytes);

}  // namespace stridepack::python
