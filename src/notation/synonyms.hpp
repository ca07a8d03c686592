// The names that other languages have for the words of the notation, in lower case.
#pragma once

#include <optional>
#include <string_view>

namespace stridepack::detail {

/// The notation's word for a type or constructor of C, Fortran or MPI, or for one of its own.
std::optional<std::string_view> translation(std::string_view word);

}  // namespace stridepack::detail
