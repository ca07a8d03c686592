#include "notation/vocabulary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/fail.hpp"
#include "base/spelling.hpp"
#include "datatype/dtype_names.hpp"
#include "datatype/dtypes.hpp"
#include "datatype/mpi_names.hpp"
#include "datatype/predefined.hpp"

namespace stridepack::detail {
namespace {

using Synonym = std::pair<std::string_view, std::string_view>;

/// Each comes before those that start it.
constexpr auto qualifiers = std::to_array<Synonym>({
    {"mpi.datatype.", ""},
    {"mpi.", "mpi_"},
    {"mpi::", "mpi_"},
    {"np.", "np."},
    {"numpy.", "np."},
    {"torch.", ""},
    {"std::", ""},
    {"sp::order::", ""},
    {"sp::distribution::", ""},
    {"sp::", ""},
    {"stridepack::order::", ""},
    {"stridepack::distribution::", ""},
    {"stridepack::", ""},
});

// clang-format off
constexpr auto type_synonyms = std::to_array<Synonym>({
    // C and C++
    {"signed_char", "int8"}, {"unsigned_char", "uint8"}, {"uchar", "uint8"},
    {"short", "int16"}, {"unsigned_short", "uint16"}, {"short_unsigned", "uint16"},
    {"int", "int32"}, {"signed", "int32"}, {"unsigned", "uint32"},
    {"long_unsigned", "unsigned_long"}, {"long_long", "int64"},
    {"unsigned_long_long", "uint64"}, {"long_long_unsigned", "uint64"},
    {"size_t", "uint64"}, {"uintptr_t", "uint64"},
    {"ssize_t", "int64"}, {"intptr_t", "int64"}, {"ptrdiff_t", "int64"},
    {"__int128", "int128"}, {"unsigned___int128", "uint128"}, {"_bool", "bool"},
    {"half", "float16"}, {"_float16", "float16"}, {"float", "float32"}, {"double", "float64"},
    {"__float128", "float128"}, {"_float128", "float128"},
    {"float_complex", "complex64"}, {"float__complex", "complex64"}, {"complex_float", "complex64"},
    {"double_complex", "complex128"}, {"double__complex", "complex128"},
    {"complex_double", "complex128"}, {"long_double__complex", "long_double_complex"},
    {"complex_long_double", "long_double_complex"},
    // Fortran
    {"integer", "int32"}, {"logical", "int32"}, {"character", "char"}, {"real", "float32"},
    {"double_precision", "float64"}, {"real4", "float32"}, {"real8", "float64"},
    {"real32", "float32"}, {"real64", "float64"}, {"integer4", "int32"}, {"integer8", "int64"},
    // NumPy, and its codes that no one reads as bits
    {"ubyte", "uint8"}, {"ushort", "uint16"}, {"intc", "int32"}, {"uintc", "uint32"},
    {"int_", "int64"}, {"intp", "int64"}, {"uintp", "uint64"}, {"ulong", "unsigned_long"},
    {"longlong", "int64"}, {"ulonglong", "uint64"}, {"single", "float32"},
    {"longdouble", "long_double"}, {"csingle", "complex64"}, {"cdouble", "complex128"},
    {"clongdouble", "long_double_complex"},
    {"i1", "int8"}, {"i2", "int16"}, {"u1", "uint8"}, {"u2", "uint16"}, {"f2", "float16"},
    {"c8", "complex64"}, {"c16", "complex128"},
    // Where NumPy means another type than the name alone
    {"np.byte", "int8"}, {"np.int", "int64"}, {"np.uint", "uint64"}, {"np.float", "float64"},
    {"np.float128", "long_double"}, {"np.complex256", "long_double_complex"},
});

constexpr auto constant_synonyms = std::to_array<Synonym>({
    {"c", "c"}, {"mpi_order_c", "c"},
    {"fortran", "fortran"}, {"mpi_order_fortran", "fortran"}, {"mpi_order_f", "fortran"},
    {"block", "block"}, {"mpi_distribute_block", "block"},
    {"cyclic", "cyclic"}, {"mpi_distribute_cyclic", "cyclic"},
    {"none", "none"}, {"mpi_distribute_none", "none"},
    {"default", "default"}, {"mpi_distribute_dflt_darg", "default"}, {"default_darg", "default"},
});
// clang-format on

constexpr std::string_view no_markers =
    "MPI 3 removed the markers: leave it out, and give the bounds with resized(lb, extent, T)";
constexpr std::string_view no_structs =
    "C's structs and addresses are not read: write the offsets in bytes, as in "
    "struct([3, 1], [0, 24], [double, int])";
constexpr std::string_view no_flow = "there are no loops or conditions: write the values out";
constexpr std::string_view no_kinds = "write the type that it gives, such as float64";

constexpr auto known_causes = std::to_array<Synonym>({
    {"complex", "it is complex64 in Fortran and complex128 in Python"},
    {"complex8", "write complex64, or complex*8 to count bytes"},
    {"complex16", "write complex128, or complex*16 to count bytes"},
    {"uint", "it is uint32 in C and uint64 in NumPy"},
    {"mpi_lb", no_markers},
    {"mpi_ub", no_markers},
    {"offsetof", no_structs},
    {"typedef", no_structs},
    {"mpi_get_address", no_structs},
    {"mpi_address", no_structs},
    {"mpi_aint_diff", no_structs},
    {"for", no_flow},
    {"do", no_flow},
    {"if", no_flow},
    {"range", no_flow},
    {"np.arange", no_flow},
    {"np.array", "write the list alone"},
    {"np.dtype", "write the type alone, such as float64"},
    {"mpi_type_create_f90_real", no_kinds},
    {"mpi_type_create_f90_complex", no_kinds},
    {"mpi_type_create_f90_integer", no_kinds},
    {"mpi_type_match_size", no_kinds},
});

std::optional<std::string_view> look_up(std::span<const Synonym> table, std::string_view word) {
  const auto found = std::ranges::find(table, word, &Synonym::first);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

bool drop_prefix(std::string_view& word, std::string_view prefix) {
  const bool found = word.starts_with(prefix);
  word.remove_prefix(found ? prefix.size() : 0);
  return found;
}

bool drop_suffix(std::string_view& word, std::string_view suffix) {
  const bool found = word.ends_with(suffix);
  word.remove_suffix(found ? suffix.size() : 0);
  return found;
}

const Synonym* find_qualifier(std::string_view text) {
  constexpr std::size_t longest = 32;
  text = text.substr(0, longest);
  if (text.find('.') == std::string_view::npos && text.find(':') == std::string_view::npos) {
    return nullptr;
  }
  const std::string start = lower_case(text);
  const auto* const found = std::ranges::find_if(
      qualifiers, [&](const Synonym& qualifier) { return start.starts_with(qualifier.first); });
  return found == qualifiers.end() ? nullptr : found;
}

std::string digits_of(std::string_view word) {
  std::string digits(word);
  std::erase_if(digits, [](char c) { return c < '0' || c > '9'; });
  return digits;
}

/// In lower case, and in the order of the meanings.
std::array<std::string, mpi_names::meanings.size()> folded_mpi_names() {
  std::array<std::string, mpi_names::meanings.size()> names;
  std::ranges::transform(mpi_names::meanings, names.begin(),
                         [](const auto& meaning) { return lower_case(meaning.name); });
  return names;
}

std::optional<Datatype> find_mpi_type(std::string_view word) {
  for (const auto& [name, type, usual_size] : mpi_names::meanings) {
    if (name.size() == word.size() && lower_case(name) == word) return type(usual_size);
  }
  return std::nullopt;
}

std::optional<Datatype> find_synonym(std::string_view word) {
  return find_predefined(look_up(type_synonyms, word).value_or(word));
}

std::optional<Datatype> find_dtype_type(std::string_view text) {
  // Tensors have no `long_double`, so for them it has one meaning.
  if (text == "f16") {
    fail(ErrorCode::invalid_argument,
         "\"f16\" is ambiguous: NumPy counts bytes and means long_double, while others count bits "
         "and mean float16; give the full name");
  }
  const std::optional<Dtype> dtype = find_dtype(text);
  if (!dtype) return std::nullopt;
  const Basic basic = facts(*dtype).basic;
  if (dtype_of(basic) != dtype) {
    fail(ErrorCode::invalid_argument, "only tensors hold {}: in a datatype, write {}", name(*dtype),
         name(basic));
  }
  return Datatype(basic);
}

}  // namespace

std::size_t qualifier_length(std::string_view text) {
  const Synonym* qualifier = find_qualifier(text);
  return qualifier == nullptr ? 0 : qualifier->first.size();
}

std::string plain_name(std::string_view text) {
  const Synonym* qualifier = find_qualifier(text);
  if (qualifier == nullptr) return lower_case(text);
  return std::string(qualifier->second) + lower_case(text.substr(qualifier->first.size()));
}

std::optional<Datatype> find_predefined(std::string_view word) {
  const auto* const found = std::ranges::find(basic_facts, word, &BasicFacts::name);
  if (found == basic_facts.end()) return std::nullopt;
  return Datatype(static_cast<Basic>(found - basic_facts.begin()));
}

std::optional<Datatype> find_type(std::string_view text) {
  const std::string plain = plain_name(text);
  std::string_view word = plain;
  if (word.starts_with("mpi")) return find_mpi_type(word);
  if (auto type = find_synonym(word)) return type;
  drop_prefix(word, "np.");
  if (auto type = find_synonym(word)) return type;
  if (drop_suffix(word, "_t") || drop_suffix(word, "_")) return find_predefined(word);

  // C's optional words, which only its integers take.
  drop_suffix(word, "_int");
  drop_prefix(word, "signed_");
  for (const std::string_view start : {"int", "short", "long", "unsigned", "signed"}) {
    if (!word.starts_with(start) || word.starts_with("long_d")) continue;
    if (auto type = find_synonym(word)) return type;
  }
  return find_dtype_type(text.substr(qualifier_length(text)));
}

std::string_view function_stem(std::string_view word) {
  for (const std::string_view prefix : {"mpi_", "pmpi_", "type_", "create_"}) {
    drop_prefix(word, prefix);
  }
  drop_suffix(word, "_c") || drop_suffix(word, "_x");
  return word;
}

const Usage* find_usage(std::string_view word) {
  word = function_stem(word);
  const auto found = std::ranges::find(usages(), word == "structure" ? "struct" : word,
                                       [](const Usage& usage) { return name(usage.constructor); });
  return found == usages().end() ? nullptr : &*found;
}

std::optional<std::string_view> find_constant(std::string_view word) {
  return look_up(constant_synonyms, word);
}

std::string advice(std::string_view word, bool called, std::vector<std::string_view> defined) {
  if (const auto cause = look_up(known_causes, word == "struct" ? "typedef" : word)) {
    return fmt::format("; {}", *cause);
  }
  const auto meant = [](std::string_view name) {
    return fmt::format("; did you mean '{}'?", name);
  };
  std::vector<std::string_view> known = std::move(defined);
  if (called) {
    known.clear();
    for (const Usage& usage : usages()) known.push_back(name(usage.constructor));
    if (const auto near = closest(function_stem(word), known)) return meant(*near);
    return "; only the calls that make a datatype are read";
  }
  const auto mpi = folded_mpi_names();
  known.insert(known.end(), mpi.begin(), mpi.end());
  for (const BasicFacts& basic : basic_facts) known.push_back(basic.name);
  for (const auto& [synonym, constant] : constant_synonyms) known.push_back(synonym);
  known.insert(known.end(), {"double", "unsigned", "integer"});

  // A name with another number is of another size, and so is one whose number counts bits.
  std::string_view bare = word;
  if (drop_prefix(bare, "mpi_") && find_predefined(bare)) {
    return meant(bare) + (digits_of(bare).empty() ? "" : " Its number counts bits");
  }
  const auto near = closest(word, known);
  if (!near || digits_of(*near) != digits_of(word)) return "";
  const auto* const in_mpi = std::ranges::find(mpi, *near);
  return meant(in_mpi == mpi.end() ? *near : mpi_names::meanings[in_mpi - mpi.begin()].name);
}

}  // namespace stridepack::detail
