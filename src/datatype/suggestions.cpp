#include "datatype/suggestions.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

#include "datatype/grammar.hpp"
#include "datatype/predefined.hpp"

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

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const std::size_t replace = diagonal + (c == to[i] ? 0 : 1);
      diagonal = row[i + 1];
      row[i + 1] = std::min({replace, diagonal + 1, row[i] + 1});
    }
  }
  return row.back();
}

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

std::optional<std::string_view> closest(std::string_view word,
                                        std::span<const std::string_view> candidates) {
  constexpr std::size_t longest_word = 64;
  if (word.size() > longest_word) return std::nullopt;

  // A tie makes no suggestion obvious.
  std::optional<std::string_view> best;
  std::size_t least = std::min<std::size_t>(2, word.size() / 3) + 1;
  for (const std::string_view candidate : candidates) {
    const std::size_t distance = edit_distance(word, candidate);
    if (distance > least) continue;
    best = distance < least ? std::optional(candidate) : std::nullopt;
    least = distance;
  }
  return best;
}

}  // namespace stridepack::detail
