#include "python/arguments.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <climits>
#include <initializer_list>

#include "base/threads.hpp"
#include "tensor/shapes.hpp"

namespace stridepack::python {
namespace {

using detail::fail;
using std::int64_t;

int threads_of(nb::handle threads, int64_t size_bytes) {
  return threads.is_none() ? default_threads(size_bytes) : clamped_int_of(threads, "threads");
}

/// `names` are those of the enumerators, in order. Throws `invalid_argument`, naming `option`.
template <class Enum>
Enum choose(std::string_view option, nb::handle value,
            std::initializer_list<std::string_view> names) {
  const std::string text = text_of(value);
  const auto* found = std::ranges::find(names, text);
  if (found == names.end()) {
    fail(ErrorCode::invalid_argument, "{} is '{}', but must be one of '{}'", option, text,
         fmt::format("{}", fmt::join(names.begin(), names.end(), "', '")));
  }
  return static_cast<Enum>(found - names.begin());
}

/// From a dtype or the package's `Cast`.
Cast cast_of(nb::handle cast) {
  const auto dtype_in_cast = [](nb::handle dtype) {
    return native_dtype(format_of(dtype), "the encoding sets that of a cast");
  };
  if (!nb::hasattr(cast, "stream")) return {dtype_in_cast(cast)};
  const nb::object memory = cast.attr("memory");
  return {dtype_in_cast(cast.attr("stream")), overflow_of(cast.attr("overflow")),
          memory.is_none() ? std::nullopt : std::optional(dtype_in_cast(memory))};
}

}  // namespace

std::string text_of(nb::handle object) {
  const nb::str text(object);
  if (std::string_view valid; nb::try_cast(text, valid)) return std::string(valid);
  const nb::bytes escaped(text.attr("encode")("utf-8", "backslashreplace"));
  return {escaped.c_str(), escaped.size()};
}

std::string type_name_of(nb::handle object) { return text_of(object.type().attr("__name__")); }

int64_t integer_of(nb::handle number, const char* what) {
  const nb::object exact = PyLong_CheckExact(number.ptr())
                               ? nb::borrow(number)
                               : nb::steal(PyNumber_Index(number.ptr()));
  if (!exact.is_valid()) {
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
    PyErr_Clear();
    refuse_type("{} must be an integer, not {}", what, type_name_of(number));
  }
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(exact.ptr(), &overflow);
  if (overflow != 0) fail(ErrorCode::overflow, "{} does not fit in 64 bits", what);
  return value;
}

int clamped_int_of(nb::handle number, const char* what) {
  return static_cast<int>(std::clamp<int64_t>(integer_of(number, what), INT_MIN, INT_MAX));
}

Shape integers_of(nb::handle numbers, const char* what) {
  if (!nb::isinstance<nb::iterable>(numbers)) return {integer_of(numbers, what)};
  Shape values;
  for (const nb::handle number : numbers) values.push_back(integer_of(number, what));
  return values;
}

int axis_of(nb::handle axis, int rank) {
  const int given = clamped_int_of(axis, "an axis");
  try {
    return detail::resolve_axis(given, rank);
  } catch (const Error& error) {
    throw Error(ErrorCode::out_of_bounds, error.what());
  }
}

Format format_of(nb::handle dtype) {
  if (nb::isinstance<Format>(dtype)) return nb::cast<Format>(dtype);
  return nb::cast<Format>(package.format_of(dtype));
}

Dtype native_dtype(const Format& format, std::string_view reason) {
  if (format.swapped) {
    fail(ErrorCode::invalid_argument, "{} can't be in the other byte order: {}", name(format.dtype),
         reason);
  }
  return format.dtype;
}

Overflow overflow_of(nb::handle name) {
  return choose<Overflow>("overflow", name, {"saturate", "nan", "error"});
}

Reduction reduction_of(nb::handle name) {
  return choose<Reduction>(
      "reduction", name,
      {"none", "sum", "product", "min", "max", "minloc", "maxloc", "logical_and", "logical_or",
       "logical_xor", "bitwise_and", "bitwise_or", "bitwise_xor"});
}

int default_threads(int64_t size_bytes) {
  // Asking the system for the processors takes longer than a small copy.
  if (detail::useful_threads(2, size_bytes) == 1) return 1;
  return detail::usable_threads();
}

CopyOptions copy_options_of(nb::handle overflow, nb::handle threads, int64_t elements) {
  constexpr int64_t max_element_bytes = 16;
  const int64_t size_bytes = std::min<int64_t>(elements, INT32_MAX) * max_element_bytes;
  return {.overflow = overflow_of(overflow), .threads = threads_of(threads, size_bytes)};
}

Options options_of(const Keywords& keywords, int64_t size_bytes) {
  Options options;
  nb::object threads = nb::none();
  for (const auto [keyword, value] : nb::cast<nb::dict>(keywords)) {
    const std::string option = text_of(keyword);
    if (option == "checksum") {
      if (nb::bool_(value)) options.checksum = choose<Checksum>(option, value, {"none", "crc32c"});
    } else if (option == "encoding") {
      options.encoding = choose<Encoding>(option, value, {"native", "external32", "swapped"});
    } else if (option == "cast") {
      if (!value.is_none()) options.cast = cast_of(value);
    } else if (option == "reduction") {
      if (nb::bool_(value)) options.reduction = reduction_of(value);
    } else if (option == "threads") {
      threads = nb::borrow(value);
    } else {
      refuse_type("there is no option '{}'", option);
    }
  }
  options.threads = threads_of(threads, size_bytes);
  return options;
}

}  // namespace stridepack::python
