// From datatypes to programs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "program/descriptor.hpp"
#include "stridepack/datatype.hpp"

namespace stridepack::detail {

struct Program {
  std::vector<Descriptor> descriptors;  ///< Empty for a type without data.
  std::vector<std::int32_t> narrow;
  std::vector<std::int64_t> wide;

  [[nodiscard]] ProgramView view() const {
    return {descriptors.data(), narrow.data(), wide.data()};
  }
};

enum class ProgramKind : std::uint8_t {
  /// Where the bytes lie in memory. It forgets element types, and merges across them.
  bytes,
  /// Which elements the packed stream holds. Its offsets are positions in the stream, so it has
  /// no gaps and no lists.
  typed,
};

/// The program of `count` items, which must fit in 64 bits. Throws `limit`.
Program compile(const Datatype& type, std::int64_t count, ProgramKind kind);

/// One descriptor as a line of text.
std::string dump(const ProgramView& program, const Descriptor& d);

/// Throws `std::logic_error` unless the program keeps every rule that the walk relies on.
void verify(const Program& program);

}  // namespace stridepack::detail
