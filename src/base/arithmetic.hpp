// Arithmetic on sizes and addresses that can't fail.
#pragma once

#include <cstdint>

namespace stridepack::detail {

/// How many parts cover `whole`: none unless it is positive. `part` is positive.
constexpr std::int64_t divide_up(std::int64_t whole, std::int64_t part) {
  return whole <= 0 ? 0 : (whole - 1) / part + 1;
}

/// By way of an integer, since `origin` may be null, and either address outside any allocation.
template <class Byte>
Byte* displaced(Byte* origin, std::int64_t bytes) {
  return reinterpret_cast<Byte*>(reinterpret_cast<std::uintptr_t>(origin) + bytes);
}

}  // namespace stridepack::detail
