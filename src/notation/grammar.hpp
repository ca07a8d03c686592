// The words of the notation and the usage of each constructor, shared by the parser and the
// printer.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "stridepack/datatype.hpp"

namespace stridepack::detail {

/// In the order of `Order` and of `Distribution`.
inline constexpr std::array<std::string_view, 2> order_words = {"c", "fortran"};
inline constexpr std::array<std::string_view, 3> distribution_words = {"block", "cyclic", "none"};
inline constexpr std::string_view default_darg_word = "default";

struct Parameter {
  /// The alternatives of `Argument`, and `dargs`: integers among which `default` may stand.
  enum class Kind : std::uint8_t { integer, integers, dargs, order, distributions, type, types };

  Kind kind;
  std::string_view label;
  std::string_view keyword;  ///< mpi4py's name for it.

  [[nodiscard]] bool is_list() const { return label.starts_with('['); }
};

struct Usage {
  Constructor constructor;
  std::span<const Parameter> parameters;
};

/// One for each constructor of derived types.
std::span<const Usage> usages();

/// `constructor` is not `predefined`.
const Usage& usage_of(Constructor constructor);

/// Such as "contiguous(count, T)".
std::string synopsis(const Usage& usage);

}  // namespace stridepack::detail
