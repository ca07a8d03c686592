// The form that the passes rewrite: a tree of loops and elems in which bodies and lists are
// shared, so that its size follows the datatype's and not the program's.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "compiler/compiler.hpp"
#include "program/descriptor.hpp"
#include "stridepack/integers.hpp"

namespace stridepack::detail {

struct Body;

/// An elem, or a loop with its body. The fields mean what they do in a `Descriptor`. A sequence of
/// parts is a loop of one trip.
struct Part {
  std::int64_t displacement_bytes = 0;
  std::int64_t units = 0;  ///< Zero only in the part of a type without data.
  std::int64_t unit_bytes = 0;
  std::int64_t stride_bytes = 0;
  std::shared_ptr<const Integers> offsets;  ///< In the list and ragged forms. The first is 0.
  std::shared_ptr<const Integers> lengths;  ///< In the ragged form: the units in each run.
  std::shared_ptr<const Body> body;         ///< In a loop.
  Basic basic = Basic::byte;
  bool simplified = false;  ///< No pass applies to it or to anything in it.

  [[nodiscard]] Form form() const {
    if (lengths) return Form::ragged;
    return offsets ? Form::list : Form::strided;
  }
  [[nodiscard]] bool empty() const { return units == 0; }
  [[nodiscard]] bool is_block() const { return !body && units == 1; }
  [[nodiscard]] bool is_sequence() const { return body && units == 1; }
  [[nodiscard]] std::int64_t bytes() const { return units * unit_bytes; }
  /// The units in an entry of the list or ragged form.
  [[nodiscard]] std::int64_t length(std::int64_t entry) const {
    return lengths ? (*lengths)[entry] : 1;
  }
  /// The one part of its body, or null.
  [[nodiscard]] const Part* only_member() const;
  [[nodiscard]] std::int64_t descriptors() const;
};

/// Simplified parts, none of them empty. The first has displacement 0.
struct Body {
  std::vector<Part> parts;
  std::int64_t descriptors = 0;
};

inline const Part* Part::only_member() const {
  return body && body->parts.size() == 1 ? &body->parts.front() : nullptr;
}
inline std::int64_t Part::descriptors() const { return body ? body->descriptors + 2 : 1; }

inline std::shared_ptr<const Integers> share(Integers values) {
  return std::make_shared<const Integers>(std::move(values));
}

inline Part shifted(Part part, std::int64_t bytes) {
  part.displacement_bytes += bytes;
  return part;
}

/// Whether `to` lies exactly `count` strides after `from`. All of it may overflow.
inline bool continues(std::int64_t from, std::int64_t count, std::int64_t stride, std::int64_t to) {
  std::int64_t end = 0;
  return !__builtin_mul_overflow(count, stride, &end) && !__builtin_add_overflow(from, end, &end) &&
         end == to;
}

/// Whether one block or trip of each is the same.
bool same_unit(const Part& a, const Part& b);
/// Whether they differ at most in their displacement.
bool same_shape(const Part& a, const Part& b);

/// Makes `part` a loop over `parts`, which are simplified, at least one, and not empty. Its trips
/// stay where they are, and the displacement of the first of `parts` is added to its own.
void set_body(Part& part, std::vector<Part> parts);

// The builders take and return simplified parts. They throw `limit`.

Part block(Basic basic, std::int64_t bytes);
Part sequence(std::vector<Part> parts);
Part repeat(Part part, std::int64_t count, std::int64_t stride_bytes);
/// At each of `offsets`, whose first is 0, a run of copies of `part`.
Part repeat_at(Part part, Integers offsets, Integers lengths, std::int64_t stride_bytes);

/// Applies the passes to the top of `part` until none does. Its body must be simplified.
Part simplify(Part part);

/// Throws `limit` if a program can't have so many.
void require_descriptors(std::int64_t descriptors);

Program emit(const Part& root);

}  // namespace stridepack::detail
