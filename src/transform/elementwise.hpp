// Applying a rule to each element of a piece of the stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "transform/typed_plan.hpp"

namespace stridepack::detail {

/// Some elements of one predefined type, on two sides that do not overlap.
struct Elements {
  std::byte* to;
  const std::byte* from;
  std::int64_t count;
  std::int64_t to_stride;
  std::int64_t from_stride;
};

/// Returns how many elements it did before one that it could not.
using Rule = std::int64_t (*)(const Elements& elements);

/// Which rule serves each predefined type, and on which scale the two sides count bytes.
struct Rules {
  Rule (*rule_for)(Basic basic) = nullptr;
  Scale to_scale = &StreamOffset::native_bytes;
  Scale from_scale = &StreamOffset::native_bytes;
};

/// Applies the rules to the elements from `begin` to before `end`, which start at `to` and `from`.
/// Returns the native position of the first element that a rule refused, or else that of `end`.
/// A rule that can refuse must be harmless to apply twice.
std::int64_t apply(const Rules& rules, const TypedPlan& plan, std::byte* to, const std::byte* from,
                   const StreamOffset& begin, const StreamOffset& end);

template <class T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(std::byte* to, const T& value) {
  std::memcpy(to, &value, sizeof value);
}

/// Makes a rule of `each(to, from)`, which returns false to refuse. Adjacent elements get a loop of
/// their own, which the compiler can vectorise.
template <std::int64_t to_bytes, std::int64_t from_bytes,
          bool (*each)(std::byte*, const std::byte*)>
std::int64_t for_each_element(const Elements& elements) {
  const auto loop = [count = elements.count](std::byte* __restrict to,
                                             const std::byte* __restrict from,
                                             std::int64_t to_stride, std::int64_t from_stride) {
    std::int64_t done = 0;
    while (done < count && each(to + done * to_stride, from + done * from_stride)) ++done;
    return done;
  };
  if (elements.to_stride == to_bytes && elements.from_stride == from_bytes) {
    return loop(elements.to, elements.from, to_bytes, from_bytes);
  }
  return loop(elements.to, elements.from, elements.to_stride, elements.from_stride);
}

}  // namespace stridepack::detail
