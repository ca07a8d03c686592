// What all parts of the extension module share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <string>
#include <utility>

#include "base/fail.hpp"

namespace stridepack::python {

namespace nb = nanobind;

void bind_formats(nb::module_& module);
void bind_views(nb::module_& module);
void bind_bytes(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_copies(nb::module_& module);
void bind_borrowing(nb::module_& module);
void bind_shortcuts(nb::module_& module);
void bind_files(nb::module_& module);
void bind_saves(nb::module_& module);
void bind_datatypes(nb::module_& module);
void bind_convertors(nb::module_& module);
void bind_mpi(nb::module_& module);
void bind_messages(nb::module_& module);
void bind_exchanges(nb::module_& module);

/// A parameter that takes any object, even None, so that its conversion can say what is wrong.
inline const auto anything = nb::arg().none();

/// Python sees it as `InvalidTypeError`.
struct WrongType : Error {
  explicit WrongType(const std::string& message) : Error(ErrorCode::invalid_argument, message) {}
};

template <class... Values>
[[noreturn, gnu::cold]] void refuse_type(fmt::format_string<Values...> message, Values... values) {
  throw WrongType(fmt::format(message, std::move(values)...));
}

/// Takes what a function of Python's returned: a new reference, or null after an exception.
template <class Object = nb::object>
Object owned(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal<Object>(result);
}

/// As Python sees it, unless it is an `IoError`.
nb::object exception_of(const Error& error);

/// Takes the GIL back. Unlike nanobind, it does not abort the process if Python has ended
/// meanwhile.
void restore_thread(PyThreadState* state) noexcept;

class ReleasedGil {
 public:
  ReleasedGil() noexcept : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() { restore_thread(state_); }

 private:
  PyThreadState* state_;
};

/// Runs a job of `size` elements or bytes. A small one keeps the GIL, since it is over sooner than
/// a busy thread would hand that back.
template <class Job>
auto without_gil(std::int64_t size, Job job) {
  constexpr std::int64_t min_size = 1024;
  if (size < min_size) return job();
  const ReleasedGil released;
  return job();
}

}  // namespace stridepack::python
