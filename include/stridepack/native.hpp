// Datatypes for C++ types.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuple>
#include <type_traits>

#include "stridepack/constructors.hpp"
#include "stridepack/datatype.hpp"

namespace stridepack {

/// Specialise this with `static Datatype type()` to make `of<T>()` work for a struct of your own,
/// and so for arrays of it and members of that type. Threads that race to the first use may each
/// call it.
template <class T>
struct Describe;

/// The datatype of `T`: an arithmetic, complex or enum type, an array, or a described struct.
/// Integers map by width and sign, so `long` gives `int64` where it has 64 bits.
template <class T>
const Datatype& of() {
  // The child of a `fork` would wait for ever for a static that another thread was making.
  static constinit std::atomic<const Datatype*> known = nullptr;
  if (const Datatype* type = known.load(std::memory_order_acquire)) return *type;
  auto made = std::make_unique<const Datatype>(Describe<std::remove_cv_t<T>>::type());
  const Datatype* earlier = nullptr;
  return known.compare_exchange_strong(earlier, made.get()) ? *made.release() : *earlier;
}

/// The named members of a struct, packed in the order given. It has lb 0 and the struct's size as
/// its extent. For inherited members, name the struct: `struct_of<Derived>(&Derived::member)`.
template <class Struct = void, class... Members, class... Owners>
Datatype struct_of(Members Owners::*... members) {
  using T = std::conditional_t<std::is_void_v<Struct>,
                               std::tuple_element_t<0, std::tuple<Owners..., void>>, Struct>;
  static_assert((std::is_convertible_v<Members Owners::*, Members T::*> && ...),
                "every member must belong to the struct: name it, as in struct_of<Derived>(...)");

  // Only addresses are taken, so the struct needs no constructor.
  const auto release = [](T* storage) { std::allocator<T>().deallocate(storage, 1); };
  const std::unique_ptr<T, decltype(release)> object(std::allocator<T>().allocate(1), release);
  const auto address = [](const volatile void* at) { return reinterpret_cast<std::int64_t>(at); };
  return resized(0, sizeof(T),
                 structure({(static_cast<void>(members), 1)...},
                           {address(std::addressof((*object).*members)) - address(object.get())...},
                           {of<Members>()...}));
}

namespace detail {

template <Basic basic>
struct DescribeAs {
  static Datatype type() { return Datatype(basic); }
};

/// Relies on the integer types of `Basic` being listed by width.
template <class T, Basic narrowest>
using DescribeByWidth =
    DescribeAs<static_cast<Basic>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)))>;

template <class T, std::size_t count>
struct DescribeArray {
  static Datatype type() { return contiguous(count, of<T>()); }
};

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

}  // namespace detail

template <std::integral T>
struct Describe<T> : detail::DescribeByWidth<T, std::is_signed_v<T> ? Basic::int8 : Basic::uint8> {
};
template <class T>
  requires std::is_enum_v<T>
struct Describe<T> : Describe<std::underlying_type_t<T>> {};
template <class T, std::size_t count>
struct Describe<T[count]> : detail::DescribeArray<T, count> {};
template <class T, std::size_t count>
struct Describe<std::array<T, count>> : detail::DescribeArray<T, count> {};

// clang-format off
template <> struct Describe<bool> : detail::DescribeAs<Basic::bool_> {};
template <> struct Describe<char> : detail::DescribeAs<Basic::char_> {};
template <> struct Describe<wchar_t> : detail::DescribeAs<Basic::wchar> {};
template <> struct Describe<std::byte> : detail::DescribeAs<Basic::byte> {};
template <> struct Describe<detail::Int128> : detail::DescribeAs<Basic::int128> {};
template <> struct Describe<detail::Uint128> : detail::DescribeAs<Basic::uint128> {};
template <> struct Describe<float> : detail::DescribeAs<Basic::float32> {};
template <> struct Describe<double> : detail::DescribeAs<Basic::float64> {};
template <> struct Describe<long double> : detail::DescribeAs<Basic::long_double> {};
template <> struct Describe<std::complex<float>> : detail::DescribeAs<Basic::complex64> {};
template <> struct Describe<std::complex<double>> : detail::DescribeAs<Basic::complex128> {};
template <> struct Describe<std::complex<long double>>
    : detail::DescribeAs<Basic::long_double_complex> {};
// clang-format on

}  // namespace stridepack
