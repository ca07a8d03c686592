#include "notation/synonyms.hpp"

#include <array>
#include <utility>

#include "datatype/predefined.hpp"
#include "notation/grammar.hpp"

namespace stridepack::detail {
namespace {

using Synonym = std::pair<std::string_view, std::string_view>;

constexpr auto synonyms = std::to_array<Synonym>({
    {"signed_char", "int8"},
    {"short", "int16"},
    {"int", "int32"},
    {"integer", "int32"},
    {"long_long", "int64"},
    {"long_long_int", "int64"},
    {"unsigned_char", "uint8"},
    {"unsigned_short", "uint16"},
    {"unsigned", "uint32"},
    {"unsigned_int", "uint32"},
    {"uint", "uint32"},
    {"unsigned_long_long", "uint64"},
    {"half", "float16"},
    {"float", "float32"},
    {"real", "float32"},
    {"real4", "float32"},
    {"double", "float64"},
    {"double_precision", "float64"},
    {"real8", "float64"},
    {"float_complex", "complex64"},
    {"double_complex", "complex128"},
    {"character", "char"},
    {"structure", "struct"},
});

}  // namespace

std::optional<std::string_view> translation(std::string_view word) {
  for (const std::string_view prefix : {"mpi_", "type_", "create_", "c_"}) {
    if (word.starts_with(prefix)) word.remove_prefix(prefix.size());
  }
  if (word.ends_with("_t")) word.remove_suffix(2);

  for (const auto& [foreign, native] : synonyms) {
    if (word == foreign) return native;
  }
  for (const BasicFacts& basic : basic_facts) {
    if (word == basic.name) return basic.name;
  }
  for (const Usage& usage : usages()) {
    if (word == name(usage.constructor)) return name(usage.constructor);
  }
  return std::nullopt;
}

}  // namespace stridepack::detail
