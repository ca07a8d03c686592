// Views of the two sides of a move: the memory that a layout describes, and packed bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <type_traits>
#include <utility>

namespace stridepack {

namespace detail {

template <class Range>
using ElementOf = std::remove_reference_t<std::ranges::range_reference_t<Range>>;

/// A contiguous container of plain data. To be written, it must outlive the expression.
template <class Range, class Byte>
concept ViewableAs = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
                     std::is_trivially_copyable_v<ElementOf<Range>> &&
                     (std::is_const_v<Byte> ||
                      (!std::is_const_v<ElementOf<Range>> && std::ranges::borrowed_range<Range>));

/// A temporary container, alone or with an origin. Whatever keeps a pointer to its memory has a
/// deleted overload for this, since the pointer would dangle.
struct TemporaryMemory {
  template <ViewableAs<const std::byte> Range>
    requires(!std::ranges::borrowed_range<Range>)
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload)
  TemporaryMemory(Range&& /*range*/, std::int64_t /*origin_bytes*/ = 0) noexcept {}
};

/// The predefined type of the numbers in a container of `T`. Null for unsigned integers and any
/// other `T` that may be mere storage.
template <class T>
constexpr const char* scalar_name() {
  if constexpr (requires(T number) { number.imag(); }) {
    return scalar_name<decltype(std::declval<T>().imag())>();
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return sizeof(T) == 4 ? "float32" : "float64";
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    return sizeof(T) == 2 ? "int16" : sizeof(T) == 4 ? "int32" : sizeof(T) == 8 ? "int64" : nullptr;
  } else {
    return nullptr;
  }
}

}  // namespace detail

/// The bytes of any contiguous container or span. It does not own them.
template <class Byte>
class BasicBytes {
 public:
  template <detail::ViewableAs<Byte> Range>
  BasicBytes(Range&& range) noexcept  // NOLINT(bugprone-forwarding-reference-overload)
      : data_(reinterpret_cast<Byte*>(std::ranges::data(range))),
        size_(static_cast<std::int64_t>(std::ranges::size(range) *
                                        sizeof(detail::ElementOf<Range>))) {}

  [[nodiscard]] Byte* data() const noexcept { return data_; }
  [[nodiscard]] std::int64_t size() const noexcept { return size_; }

 private:
  Byte* data_;
  std::int64_t size_;
};

using Bytes = BasicBytes<std::byte>;
using ConstBytes = BasicBytes<const std::byte>;

/// The memory that a layout describes. It converts from any contiguous container or span, or from
/// `{container, origin_bytes}` when the layout's offset 0 is not the first byte.
///
/// A cast, a reduction or an encoding throws `invalid_argument` if the layout's elements are of one
/// type, and the container holds floats or signed integers of another. `std::as_bytes` lifts that.
template <class Byte>
class BasicMemory {
 public:
  template <detail::ViewableAs<Byte> Range>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload)
  BasicMemory(Range&& range, std::int64_t origin_bytes = 0) noexcept
      : BasicMemory(BasicBytes<Byte>(range), origin_bytes) {
    scalar_name_ = detail::scalar_name<std::remove_cv_t<detail::ElementOf<Range>>>();
  }

  BasicMemory(BasicBytes<Byte> bytes, std::int64_t origin_bytes) noexcept
      : BasicMemory(bytes.data(), bytes.size(), origin_bytes) {}

  template <class Other>
    requires std::is_same_v<const Other, Byte>
  BasicMemory(const BasicMemory<Other>& other) noexcept
      : BasicMemory(other.data(), other.size(), other.origin_bytes()) {
    scalar_name_ = other.scalar_name();
  }

  /// Memory of unknown size with the layout's offset 0 at `origin`. No bounds are checked. For
  /// displacements that are absolute addresses, `origin` is null.
  static BasicMemory unchecked(Byte* origin) noexcept { return {origin, unknown_size, 0}; }

  [[nodiscard]] Byte* data() const noexcept { return data_; }
  /// Negative if not `checked`.
  [[nodiscard]] std::int64_t size() const noexcept { return size_; }
  [[nodiscard]] std::int64_t origin_bytes() const noexcept { return origin_bytes_; }
  [[nodiscard]] bool checked() const noexcept { return size_ != unknown_size; }
  /// Such as "float32", or null if the memory is just bytes.
  [[nodiscard]] const char* scalar_name() const noexcept { return scalar_name_; }

 private:
  static constexpr std::int64_t unknown_size = -1;

  BasicMemory(Byte* data, std::int64_t size, std::int64_t origin_bytes) noexcept
      : data_(data), size_(size), origin_bytes_(origin_bytes) {}

  Byte* data_;
  std::int64_t size_;
  std::int64_t origin_bytes_;
  const char* scalar_name_ = nullptr;
};

using Memory = BasicMemory<std::byte>;
using ConstMemory = BasicMemory<const std::byte>;

/// Memory behind a raw pointer: see `BasicMemory::unchecked`.
inline Memory unchecked(void* origin) noexcept {
  return Memory::unchecked(static_cast<std::byte*>(origin));
}
inline ConstMemory unchecked(const void* origin) noexcept {
  return ConstMemory::unchecked(static_cast<const std::byte*>(origin));
}
inline Memory unchecked(std::nullptr_t) noexcept { return Memory::unchecked(nullptr); }

}  // namespace stridepack
