// The buffers and memory structs of the C API, as the C++ API takes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "base/arithmetic.hpp"
#include "c/boundary.hpp"
#include "stridepack/memory.hpp"

namespace stridepack::c {

template <class Void>
using ByteLike = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;

template <class Void>
std::span<ByteLike<Void>> bytes_of(Void* data, size_t size, const char* what) {
  return array_of(static_cast<ByteLike<Void>*>(data), size, what);
}

template <class CMemory>
auto memory_of(const CMemory& memory, const char* what = "memory.data") {
  using Void = std::remove_pointer_t<decltype(memory.data)>;
  if (memory.unchecked) {
    return unchecked(detail::displaced(memory.data, memory.origin_bytes));
  }
  return BasicMemory<ByteLike<Void>>(bytes_of(memory.data, memory.size, what), memory.origin_bytes);
}

/// Whether a move would load or store in the first page. Null data is right only where
/// displacements are addresses, or where a copy hook gives them a meaning.
template <class CMemory>
bool touches_null(const Datatype& type, int64_t count, const CMemory& memory,
                  const stridepack_options* options) {
  constexpr int64_t page_bytes = 4096;
  return memory.data == nullptr && memory.unchecked && memory.origin_bytes == 0 && count > 0 &&
         type.true_lb() < page_bytes && type.true_ub() > 0 &&
         (options == nullptr || options->copy_hook == nullptr);
}

[[noreturn]] inline void refuse_null(const char* what) {
  detail::fail(ErrorCode::invalid_argument, "{} is null, and the displacements are not addresses",
               what);
}

/// `memory_of`, for a call that moves bytes itself.
template <class CMemory>
auto moved_memory(const Datatype& type, int64_t count, const CMemory& memory,
                  const stridepack_options* options = nullptr, const char* what = "memory.data") {
  if (touches_null(type, count, memory, options)) refuse_null(what);
  return memory_of(memory, what);
}

}  // namespace stridepack::c
