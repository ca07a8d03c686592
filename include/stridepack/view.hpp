// Strided tensors in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <string>
#include <type_traits>
#include <utility>

#include "stridepack/api.h"
#include "stridepack/layout.hpp"
#include "stridepack/memory.hpp"
#include "stridepack/native.hpp"

namespace stridepack {

/// Where memory lives.
struct Device {
  /// DLPack's numbers. A view from DLPack may hold any other of them.
  enum class Kind : std::uint8_t { cpu = 1, cuda = 2, cuda_pinned = 3, cuda_managed = 13 };

  Kind kind = Kind::cpu;
  int index = 0;

  bool operator==(const Device&) const = default;
};

/// Such as "cpu" or "cuda:1".
STRIDEPACK_API std::string name(Device device);

namespace detail {
/// Throws `invalid_argument` unless `type` is predefined and has a dtype.
STRIDEPACK_API Dtype required_dtype(const Datatype& type);
}  // namespace detail

/// A layout over memory. It does not own the memory, unless it is given an `owner`. A view of const
/// memory is read-only. Each constructor throws `out_of_bounds` if the layout leaves the memory.
class STRIDEPACK_API View : public LaidOut<View> {
 public:
  View(const Memory& memory, Layout layout, Device device = {},
       std::shared_ptr<const void> owner = nullptr)
      : View(memory, std::move(layout), device, std::move(owner), false) {}
  /// A template, so that `{container, origin_bytes}` is writable where it can be.
  template <class = void>
  View(const ConstMemory& memory, Layout layout, Device device = {},
       std::shared_ptr<const void> owner = nullptr)
      : View(memory, std::move(layout), device, std::move(owner), true) {}

  /// Over a container or a span.
  template <detail::ViewableAs<const std::byte> Range>
    requires std::ranges::borrowed_range<Range>
  View(Range&& range, Layout layout, Device device = {},
       std::shared_ptr<const void> owner = nullptr)
      : View(range, std::move(layout), device, std::move(owner),
             std::is_const_v<detail::ElementOf<Range>>) {}

  View(detail::TemporaryMemory, Layout, Device = {},
       std::shared_ptr<const void> = nullptr) = delete;

  /// The start of a container of numbers, as a tensor of their type.
  template <detail::ViewableAs<const std::byte> Range>
  static View of(Range&& range, Shape shape, Order order = Order::c) {
    const Dtype dtype = detail::required_dtype(stridepack::of<detail::ElementOf<Range>>());
    return {std::forward<Range>(range), Layout(dtype, std::move(shape), order)};
  }

  /// A view that owns new memory. Its elements are not initialised, but spare bits are zero.
  static View allocate(Format format, Shape shape, Order order = Order::c);

  /// The address from which the layout counts.
  [[nodiscard]] std::byte* origin() const noexcept { return origin_; }
  [[nodiscard]] bool read_only() const noexcept { return read_only_; }
  [[nodiscard]] Device device() const noexcept { return device_; }
  [[nodiscard]] const std::shared_ptr<const void>& owner() const noexcept { return owner_; }

  /// The memory that goes with `layout().datatype()`. Both throw `invalid_argument` unless the
  /// processor can reach it, and the second also if it is read-only.
  [[nodiscard]] ConstMemory memory() const;
  [[nodiscard]] Memory writable_memory() const;

 private:
  View(const ConstMemory& memory, Layout layout, Device device, std::shared_ptr<const void> owner,
       bool read_only);

  std::byte* origin_;
  Device device_;
  bool read_only_;
  std::shared_ptr<const void> owner_;
};

}  // namespace stridepack
