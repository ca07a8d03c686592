// The module, and how its calls raise exceptions and give up the GIL.
#include <unistd.h>

#include <climits>
#include <cstring>
#include <exception>

#include "base/abridged.hpp"
#include "python/numpy.hpp"

namespace stridepack::python {
namespace {

const char* exception_name(const Error& error) {
  if (dynamic_cast<const WrongType*>(&error) != nullptr) return "InvalidTypeError";
  switch (error.code()) {
    case ErrorCode::overflow:
      return "SizeError";
    case ErrorCode::out_of_bounds:
      return "BoundsError";
    case ErrorCode::overlap:
      return "OverlapError";
    case ErrorCode::format:
      return "FormatError";
    default:
      return "InvalidValueError";
  }
}

/// Messages quote paths and names, which need not be UTF-8.
nb::object decoded(const char* message) {
  return nb::steal(PyUnicode_DecodeUTF8(message, static_cast<Py_ssize_t>(std::strlen(message)),
                                        "backslashreplace"));
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const IoError& error) {
    const std::string named =
        error.path().size() < PATH_MAX ? error.path() : detail::abridged(error.path());
    const nb::object path = nb::steal(PyUnicode_DecodeFSDefault(named.c_str()));
    // Python adds the path itself.
    const char* cause = std::strerror(error.error_number());
    if (named.empty() || !std::string_view(error.what()).ends_with(cause)) cause = error.what();
    const nb::tuple arguments =
        nb::make_tuple(error.error_number(), decoded(cause), named.empty() ? nb::none() : path);
    PyErr_SetObject(PyExc_OSError, arguments.ptr());
  } catch (const Error& error) {
    const nb::object type = package.errors.attr(exception_name(error));
    PyErr_SetObject(type.ptr(), decoded(error.what()).ptr());
  }
}

void connect_package(nb::object errors, nb::type_object ndarray, const nb::capsule& numpy_api,
                     nb::object formats, nb::object format_of, nb::object exact_dtype,
                     nb::object data_spans, nb::object view_of, nb::object mailbox_of) {
  package = {errors.release(),     ndarray.release(),   static_cast<void**>(numpy_api.data()),
             formats.release(),    format_of.release(), exact_dtype.release(),
             data_spans.release(), view_of.release(),   mailbox_of.release()};
  if (!knows_numpy()) throw nb::import_error("stridepack needs the binary interface of NumPy 2");
  for (int number = 0; number < NumpyDtype::number_limit; ++number) {
    plain_formats[number] = format_in(package.formats, numpy_dtype(number));
  }
}

}  // namespace

nb::object exception_of(const Error& error) {
  return package.errors.attr(exception_name(error))(decoded(error.what()));
}

void restore_thread(PyThreadState* state) noexcept {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    // Before 3.14, Python ends a daemon thread here by unwinding it, which no destructor survives.
    for (;;) pause();
  }
}

}  // namespace stridepack::python

NB_MODULE(_core, module) {
  using namespace stridepack::python;
  // Objects that other modules still hold at exit are no fault.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = STRIDEPACK_VERSION;
  module.def("connect", connect_package);
  module.def("abridged",
             [](const nb::str& text) { return stridepack::detail::abridged(text_of(text)); });
  bind_formats(module);
  bind_views(module);
  bind_bytes(module);
  bind_dlpack(module);
  bind_copies(module);
  bind_borrowing(module);
  bind_shortcuts(module);
  bind_files(module);
  bind_saves(module);
  bind_datatypes(module);
  bind_convertors(module);
  bind_mpi(module);
  bind_messages(module);
  bind_exchanges(module);
}
