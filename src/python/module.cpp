// The module, its errors, and the options that many calls take.
#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <exception>

#include "datatype/fail.hpp"
#include "python/binding.hpp"
#include "stridepack/error.hpp"

namespace stridepack::python {
namespace {

/// Copies are bound by memory, which about this many cores saturate on one socket.
constexpr int max_default_threads = 8;
/// No job under this size is shared out, so it need not ask the system for the processors.
constexpr std::int64_t min_shared_size = 4096;

int usable_processors() {
  cpu_set_t usable;
  // It fails only where there are more processors than the set can hold.
  return sched_getaffinity(0, sizeof(usable), &usable) == 0 ? CPU_COUNT(&usable) : CPU_SETSIZE;
}

const char* exception_name(ErrorCode code) {
  switch (code) {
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

void translate(const std::exception_ptr& thrown, void* errors) {
  try {
    std::rethrow_exception(thrown);
  } catch (const IoError& error) {
    const nb::object path = nb::steal(PyUnicode_DecodeFSDefault(error.path().c_str()));
    // Python adds the path itself.
    const char* cause = std::strerror(error.error_number());
    if (!std::string_view(error.what()).ends_with(cause)) cause = error.what();
    const nb::tuple arguments = nb::make_tuple(error.error_number(), decoded(cause), path);
    PyErr_SetObject(PyExc_OSError, arguments.ptr());
  } catch (const Error& error) {
    const nb::object type =
        nb::handle(static_cast<PyObject*>(errors)).attr(exception_name(error.code()));
    PyErr_SetObject(type.ptr(), decoded(error.what()).ptr());
  }
}

}  // namespace

ReleasedGil::~ReleasedGil() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // Before 3.14, Python ends a daemon thread here by unwinding it, which no destructor survives.
    for (;;) pause();
  }
}

int choose(std::string_view option, std::string_view text,
           std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, text);
  if (found == names.end()) {
    detail::fail(ErrorCode::invalid_argument, "{} is '{}', but must be one of '{}'", option, text,
                 fmt::format("{}", fmt::join(names, "', '")));
  }
  return static_cast<int>(found - names.begin());
}

std::optional<Dtype> dtype_named(const DtypeName& text) {
  return text ? std::optional(parse_dtype(*text)) : std::nullopt;
}

Overflow choose_overflow(std::string_view text) {
  return static_cast<Overflow>(choose("overflow", text, {"saturate", "nan"}));
}

int choose_threads(Threads threads, std::int64_t size) {
  if (!threads) {
    return size < min_shared_size ? 1 : std::min(usable_processors(), max_default_threads);
  }
  if (*threads < 1) {
    detail::fail(ErrorCode::invalid_argument, "threads is {}, but must be positive or None",
                 *threads);
  }
  return *threads;
}

CopyOptions copy_options(std::string_view overflow, Threads threads, std::int64_t elements) {
  return {.overflow = choose_overflow(overflow), .threads = choose_threads(threads, elements)};
}

}  // namespace stridepack::python

NB_MODULE(_core, module) {
  using namespace stridepack::python;
  // Objects that other modules still hold at exit are no fault.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate,
                                    nb::module_::import_("stridepack._errors").release().ptr());
  module.attr("version") = STRIDEPACK_VERSION;
  bind_views(module);
  bind_sharing(module);
  bind_copies(module);
  bind_files(module);
  bind_convertors(module);
}
