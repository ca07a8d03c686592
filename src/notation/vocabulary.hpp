// The names that C, C++, Fortran, MPI, mpi4py and NumPy have for the words of the notation.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "notation/grammar.hpp"
#include "stridepack/datatype.hpp"

namespace stridepack::detail {

/// The length of the namespace or module, such as `sp::` or `MPI.`, that starts `text`, or 0.
std::size_t qualifier_length(std::string_view text);

/// The form that the functions below take: in lower case, with `mpi_` or `np.` for those
/// qualifiers, and without any other.
std::string plain_name(std::string_view text);

/// Only by the name that the printer gives it.
std::optional<Datatype> find_predefined(std::string_view word);
/// The words of a name such as `unsigned long` are joined by `_`. It takes the text as typed, since
/// `I8` is `int8`, but throws `invalid_argument` for `i8` and others with two meanings.
std::optional<Datatype> find_type(std::string_view text);

/// Without the `mpi_type_` and `create_` before it, or the `_c` of large counts after it.
std::string_view function_stem(std::string_view word);
const Usage* find_usage(std::string_view word);

/// One of `order_words` or `distribution_words`, or `default_darg_word`.
std::optional<std::string_view> find_constant(std::string_view word);

/// What to do about an unknown name, to follow it in a message. `defined` are the text's own names.
std::string advice(std::string_view word, bool called, std::vector<std::string_view> defined);

}  // namespace stridepack::detail
