// What the writer of an unknown name probably meant. Names are in lower case.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace stridepack::detail {

/// The notation's word for a type or constructor of C, Fortran or MPI, or for one of its own.
std::optional<std::string_view> translation(std::string_view word);

/// The one of `candidates` that `word` is a slip of the fingers away from.
std::optional<std::string_view> closest(std::string_view word,
                                        std::span<const std::string_view> candidates);

}  // namespace stridepack::detail
