// The flat, pointer-free form of a compiled datatype.
#pragma once

#include <cstdint>

#include "stridepack/datatype.hpp"

namespace stridepack::detail {

enum class Op : std::uint8_t { elem, loop, end_loop };

/// Where the units of a descriptor lie, relative to its first.
enum class Form : std::uint8_t {
  strided,  ///< Unit i is at i * stride_bytes.
  list,     ///< Unit i is at table[i].
  /// Run r is at table[r], and starts with unit table[entries + r]. Within a run, units are
  /// stride_bytes apart; in an elem they touch. One more entry holds the number of units.
  ragged,
};

/// An elem is `units` blocks of `unit_bytes`. A loop is `units` trips through the descriptors up
/// to its end_loop, each of which packs `unit_bytes`. A trip's first packed byte is its origin.
struct Descriptor {
  Op op = Op::elem;
  Form form = Form::strided;
  Basic basic = Basic::byte;
  bool wide = false;        ///< Whether its table has 64-bit entries.
  std::int32_t length = 1;  ///< Descriptors from this one to the next in the same body.
  std::int64_t displacement_bytes = 0;
  std::int64_t units = 0;
  std::int64_t unit_bytes = 0;
  std::int64_t stride_bytes = 0;
  std::int64_t before_bytes = 0;  ///< Packed bytes before it in its body.
  /// The blocks, trips or runs in its table. The table of an end_loop lists the members of the
  /// body, as distances from the loop.
  std::int64_t entries = 0;
  std::int64_t table = 0;  ///< The index of the first entry.

  [[nodiscard]] constexpr std::int64_t bytes() const { return units * unit_bytes; }

  // For a loop within a program:
  [[nodiscard]] constexpr const Descriptor* body() const { return this + 1; }
  [[nodiscard]] constexpr const Descriptor* end_loop() const { return this + length - 1; }
  [[nodiscard]] constexpr std::int64_t members() const { return end_loop()->entries; }

  [[nodiscard]] constexpr const Descriptor* next() const { return this + length; }
};

/// A program wherever it is stored. Its first descriptor, the root, covers all of it.
struct ProgramView {
  const Descriptor* root = nullptr;
  const std::int32_t* narrow = nullptr;
  const std::int64_t* wide = nullptr;

  [[nodiscard]] constexpr std::int64_t entry(const Descriptor& d, std::int64_t index) const {
    return d.wide ? wide[d.table + index] : narrow[d.table + index];
  }
  /// The first unit of a run of a ragged descriptor. `run` may be `d.entries`.
  [[nodiscard]] constexpr std::int64_t run_start(const Descriptor& d, std::int64_t run) const {
    return entry(d, d.entries + run);
  }
  [[nodiscard]] constexpr const Descriptor& member(const Descriptor& loop,
                                                   std::int64_t index) const {
    return (&loop)[narrow[loop.end_loop()->table + index]];
  }
};

}  // namespace stridepack::detail
