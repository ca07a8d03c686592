// The options of copies and convertors, from Python's names and defaults.
#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <initializer_list>

#include "base/fail.hpp"
#include "python/binding.hpp"
#include "stridepack/options.hpp"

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

int choose_threads(Threads threads, std::int64_t size) {
  if (threads) return *threads;
  return size < min_shared_size ? 1 : std::min(usable_processors(), max_default_threads);
}

/// `names` are those of the enumerators, in order. Throws `invalid_argument`, naming `option`.
template <class Enum>
Enum choose(std::string_view option, std::string_view text,
            std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, text);
  if (found == names.end()) {
    detail::fail(ErrorCode::invalid_argument, "{} is '{}', but must be one of '{}'", option, text,
                 fmt::join(names, "', '"));
  }
  return static_cast<Enum>(found - names.begin());
}

Overflow choose_overflow(std::string_view text) {
  return choose<Overflow>("overflow", text, {"saturate", "nan", "error"});
}

/// The dtype of the stream, the choice on overflow, and the dtype of memory.
using CastNames = std::tuple<std::string, std::string, DtypeName>;

std::optional<Cast> cast_named(const std::optional<CastNames>& names) {
  if (!names) return std::nullopt;
  const auto& [stream, overflow, memory] = *names;
  return Cast{parse_dtype(stream), choose_overflow(overflow), dtype_named(memory)};
}

void construct_options(Options* self, std::string_view checksum, std::string_view encoding,
                       std::string_view reduction, Threads threads,
                       const std::optional<CastNames>& cast) {
  new (self) Options{
      .checksum = choose<Checksum>("checksum", checksum, {"none", "crc32c"}),
      .encoding = choose<Encoding>("encoding", encoding, {"native", "external32", "swapped"}),
      .cast = cast_named(cast),
      .reduction = choose<Reduction>(
          "reduction", reduction,
          {"none", "sum", "product", "min", "max", "minloc", "maxloc", "logical_and", "logical_or",
           "logical_xor", "bitwise_and", "bitwise_or", "bitwise_xor"}),
      .threads = choose_threads(threads, INT64_MAX)};
}

}  // namespace

std::optional<Dtype> dtype_named(const DtypeName& text) {
  return text ? std::optional(parse_dtype(*text)) : std::nullopt;
}

CopyOptions copy_options(std::string_view overflow, Threads threads, std::int64_t elements) {
  return {.overflow = choose_overflow(overflow), .threads = choose_threads(threads, elements)};
}

void bind_options(nb::module_& module) {
  nb::class_<Options>(module, "Options").def("__init__", construct_options);
}

}  // namespace stridepack::python
