// The lists that datatype constructors take.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include "stridepack/api.h"

namespace stridepack {
namespace detail {

/// Not `bool`: a list of those is a mask, for `masked` or `copy_where`, and not of 0s and 1s.
template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool>;

}  // namespace detail

/// A list of 64-bit integers that converts from a braced list or any container of integers.
/// It takes no memory while all values are equal, and 4 bytes a value while they fit in 32 bits.
class STRIDEPACK_API Integers {
 public:
  /// An integer of any type, so that a braced list can mix them. Throws `overflow` for an unsigned
  /// one above INT64_MAX.
  class Value {
   public:
    template <detail::Integer T>
    Value(T value) : value_(static_cast<std::int64_t>(value)) {
      if constexpr (std::unsigned_integral<T> && sizeof(T) == sizeof(value_)) {
        if (value > INT64_MAX) refuse(value);
      }
    }

   private:
    friend Integers;
    std::int64_t value_;
  };

  Integers() = default;
  Integers(std::initializer_list<Value> values) { assign(values); }

  template <std::ranges::sized_range Range>
    requires detail::Integer<std::ranges::range_value_t<Range>>
  Integers(const Range& values) {
    assign(values);
  }

  /// `count` times one value.
  static Integers repeated(std::int64_t count, std::int64_t value) noexcept;

  Integers(const Integers&) = default;
  Integers(Integers&&) noexcept = default;
  /// Changes nothing if it throws.
  Integers& operator=(const Integers& other) { return *this = Integers(other); }
  Integers& operator=(Integers&&) noexcept = default;
  ~Integers() = default;

  [[nodiscard]] std::int64_t size() const noexcept {
    return std::ssize(narrow_) + std::ssize(wide_) + repeats_;
  }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  /// Whether all values are equal.
  [[nodiscard]] bool uniform() const noexcept { return narrow_.empty() && wide_.empty(); }
  /// Whether all values fit in 32 bits.
  [[nodiscard]] bool narrow() const noexcept { return wide_.empty() && fits_narrow(repeated_); }

  [[nodiscard]] std::int64_t operator[](std::int64_t index) const noexcept {
    const auto at = static_cast<std::size_t>(index);
    if (!narrow_.empty()) return narrow_[at];
    return wide_.empty() ? repeated_ : wide_[at];
  }
  [[nodiscard]] std::vector<std::int64_t> to_vector() const;
  /// The least value and the greatest, of a list that is not empty.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> minmax() const noexcept;
  /// Each value's distance from the first, times `scale`. All of those must fit in 64 bits.
  [[nodiscard]] Integers distances(std::int64_t scale) const;

  /// Announces the final size, so that the list allocates only once.
  void reserve(std::int64_t size) noexcept { expected_size_ = size; }

  void push_back(std::int64_t value) {
    if (!narrow_.empty() && fits_narrow(value)) {
      narrow_.push_back(static_cast<std::int32_t>(value));
    } else if (!wide_.empty()) {
      wide_.push_back(value);
    } else if (uniform() && (repeats_ == 0 || value == repeated_)) {
      repeated_ = value;
      ++repeats_;
    } else {
      widen_and_push(value);
    }
  }

  [[nodiscard]] bool operator==(const Integers& other) const noexcept;

 private:
  static bool fits_narrow(std::int64_t value) noexcept {
    return value == static_cast<std::int32_t>(value);
  }
  [[noreturn]] static void refuse(std::uint64_t value);
  void widen_and_push(std::int64_t value);

  template <class Range>
  void assign(const Range& values) {
    if constexpr (std::convertible_to<const Range&, std::span<const std::int64_t>>) {
      assign_array(values);
    } else if constexpr (std::convertible_to<const Range&, std::span<const std::int32_t>>) {
      assign_narrow_array(values);
    } else {
      reserve(static_cast<std::int64_t>(std::ranges::size(values)));
      for (const std::ranges::range_value_t<Range> value : values) push_back(Value(value).value_);
    }
  }
  void assign_array(std::span<const std::int64_t> values);
  void assign_narrow_array(std::span<const std::int32_t> values);

  // Only one of the three forms holds values at a time.
  std::int64_t repeated_ = 0;
  std::int64_t repeats_ = 0;
  std::vector<std::int32_t> narrow_;
  std::vector<std::int64_t> wide_;
  std::int64_t expected_size_ = 0;
};

}  // namespace stridepack
