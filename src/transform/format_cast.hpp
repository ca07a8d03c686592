// Casts of adjacent elements from one format to another, for streams and for tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "kernels/copy/strided.hpp"
#include "stridepack/dtype.hpp"
#include "transform/caster.hpp"

namespace stridepack::detail {

/// Undoes the source's byte order and signs, casts, and applies the destination's. Between equal
/// formats it copies. An element under 8 bits takes a whole byte.
class FormatCast {
 public:
  /// Throws `invalid_argument` if there is no such cast.
  FormatCast(Format from, Format to, Overflow overflow);

  [[nodiscard]] const Format& from() const { return from_; }
  [[nodiscard]] const Format& to() const { return to_; }
  [[nodiscard]] std::int64_t from_bytes() const { return from_bytes_; }
  [[nodiscard]] std::int64_t to_bytes() const { return to_bytes_; }
  /// Whether it only copies.
  [[nodiscard]] bool keeps_bits() const { return copy_ != nullptr; }

  /// As `Caster`. `count` is positive.
  std::int64_t operator()(std::byte* to, const std::byte* from, std::int64_t count) const {
    if (decode_ != nullptr || encode_ != nullptr) return cast_in_pieces(to, from, count);
    if (caster_) return (*caster_)(to, from, count);
    copy_(to, from, count * to_bytes_);
    return count;
  }

  /// The value of an element of the source, as messages give it.
  [[nodiscard]] std::string value_text(const std::byte* element) const;

 private:
  std::int64_t cast_in_pieces(std::byte* to, const std::byte* from, std::int64_t count) const;

  Format from_;
  Format to_;
  std::int64_t from_bytes_;
  std::int64_t to_bytes_;
  // These swap or copy. Each is null if its side holds plain values, or the formats are equal.
  RunCopy decode_ = nullptr;
  RunCopy encode_ = nullptr;
  std::optional<Caster> caster_;
  RunCopy copy_ = nullptr;  ///< Null unless there is none of the three steps.
};

}  // namespace stridepack::detail
