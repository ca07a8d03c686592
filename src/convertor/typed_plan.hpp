// Which elements the packed stream holds, and where each lies in every encoding.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/compiler.hpp"
#include "stridepack/datatype.hpp"
#include "stridepack/options.hpp"

namespace stridepack::detail {

/// A length of the stream, or a position in it, on each of three scales.
struct Tally {
  std::int64_t elements = 0;
  std::int64_t native_bytes = 0;
  std::int64_t external_bytes = 0;

  friend Tally operator+(const Tally& a, const Tally& b) {
    return {a.elements + b.elements, a.native_bytes + b.native_bytes,
            a.external_bytes + b.external_bytes};
  }
  friend Tally operator*(const Tally& a, std::int64_t n) {
    return {a.elements * n, a.native_bytes * n, a.external_bytes * n};
  }
};

using Scale = std::int64_t Tally::*;

inline Scale scale_of(Encoding encoding) {
  return encoding == Encoding::external32 ? &Tally::external_bytes : &Tally::native_bytes;
}

Tally tally_of(Basic basic);

/// The typed program of as many items as fit in 64 bits, so it serves any count.
class TypedPlan {
 public:
  /// The type has data. Throws `limit`.
  static const TypedPlan& of(const Datatype& type);

  struct Element {
    Basic basic;
    Tally start;
  };

  /// The element that holds a position.
  [[nodiscard]] Element locate(Scale scale, std::int64_t position) const;

  [[nodiscard]] ProgramView program() const { return program_.view(); }
  /// The length of one unit of a descriptor.
  [[nodiscard]] const Tally& unit(const Descriptor& d) const { return tallies(d).unit; }
  /// Each predefined type in the stream, once.
  [[nodiscard]] const std::vector<Basic>& basics() const { return basics_; }

 private:
  struct Tallies {
    Tally before;  ///< In its body.
    Tally unit;
  };

  explicit TypedPlan(const Datatype& type);

  [[nodiscard]] const Tallies& tallies(const Descriptor& d) const {
    return tallies_[&d - program_.descriptors.data()];
  }
  /// Fills in the tallies of `d` and of all in it, and returns its length.
  Tally measure(const Descriptor& d, const Tally& before);

  Program program_;
  std::vector<Tallies> tallies_;
  std::vector<Basic> basics_;
};

}  // namespace stridepack::detail
