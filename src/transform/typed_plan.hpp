// Which elements the packed stream holds, and where each lies in every encoding.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "compiler/compiler.hpp"
#include "stridepack/datatype.hpp"
#include "stridepack/options.hpp"

namespace stridepack::detail {

/// A length of the stream, or a position in it, on each of three scales.
struct StreamOffset {
  std::int64_t elements = 0;
  std::int64_t native_bytes = 0;
  std::int64_t external_bytes = 0;

  friend StreamOffset operator+(const StreamOffset& a, const StreamOffset& b) {
    return {a.elements + b.elements, a.native_bytes + b.native_bytes,
            a.external_bytes + b.external_bytes};
  }
  friend StreamOffset operator*(const StreamOffset& a, std::int64_t n) {
    return {a.elements * n, a.native_bytes * n, a.external_bytes * n};
  }
};

using Scale = std::int64_t StreamOffset::*;

inline Scale scale_of(Encoding encoding) {
  return encoding == Encoding::external32 ? &StreamOffset::external_bytes
                                          : &StreamOffset::native_bytes;
}

/// Whether its scalars have the other byte order than memory's.
inline bool swaps_scalars(Encoding encoding) {
  return encoding == Encoding::swapped ||
         (encoding == Encoding::external32 && std::endian::native == std::endian::little);
}

StreamOffset length_of(Basic basic);

/// The typed program of as many items as fit in 64 bits, so it serves any count.
class TypedPlan {
 public:
  /// The type has data. Throws `limit`.
  static const TypedPlan& of(const Datatype& type);

  struct Element {
    Basic basic;
    StreamOffset start;
  };

  /// The element that holds a position.
  [[nodiscard]] Element locate(Scale scale, std::int64_t position) const;

  [[nodiscard]] ProgramView program() const { return program_.view(); }
  /// The length of one unit of a descriptor.
  [[nodiscard]] const StreamOffset& unit(const Descriptor& d) const { return offsets(d).unit; }
  /// Each predefined type in the stream, once.
  [[nodiscard]] const std::vector<Basic>& basics() const { return basics_; }

 private:
  struct Offsets {
    StreamOffset before;  ///< In its body.
    StreamOffset unit;
  };

  explicit TypedPlan(const Datatype& type);

  [[nodiscard]] const Offsets& offsets(const Descriptor& d) const {
    return offsets_[&d - program_.descriptors.data()];
  }
  /// Fills in the offsets of `d` and of all in it, and returns its length.
  StreamOffset measure(const Descriptor& d, const StreamOffset& before);

  Program program_;
  std::vector<Offsets> offsets_;
  std::vector<Basic> basics_;
};

}  // namespace stridepack::detail
